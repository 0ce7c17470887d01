//! Reads, and writes that leave a file wholly old or wholly new, whatever fails.
//!
//! The new content goes to a temporary file in the same folder, which is then renamed. Nothing is
//! synced: that guards against a killed process and a full disk, and leaves a power cut to the
//! file system's own ordering of writes and renames.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::stat::{self, Stat};
use crate::pipeline::MAX_FILE_SIZE;

// Not a hidden name, which an ignore rule could keep from the walk that cleans up.
const PREFIX: &str = "irmigrate-";
const SUFFIX: &str = ".partial";
const RANDOM_LENGTH: usize = 8;

/// What a file was when it was read.
pub(crate) struct ReadFile<'a> {
    pub bytes: &'a [u8],
    metadata: Metadata,
    pub(super) stat: Stat,
    /// Whether it is old enough that any later edit is sure to show in `stat`.
    pub(super) settled: bool,
}

impl ReadFile<'_> {
    /// Fails for a file that is read-only or has several names.
    pub fn may_be_replaced(&self) -> io::Result<()> {
        let refusal = super::refusal::of(&self.stat).into_iter().flatten().next();
        refusal.map_or(Ok(()), |finding| Err(io::Error::other(finding.message)))
    }
}

/// Reads a regular file into `buffer`, up to one byte more than a migration accepts.
pub(crate) fn read<'a>(path: &Path, buffer: &'a mut Vec<u8>) -> io::Result<ReadFile<'a>> {
    let settled_before = stat::settled_before();
    let mut options = File::options();
    // The file may have become a link or a pipe since the scan.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NOFOLLOW | libc::O_NONBLOCK,
    );
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    // Asking for just the known size saves the call that would find the end. If the file grows
    // meanwhile, its `stat` data no longer matches, and it is neither written nor trusted later.
    let length = metadata.len().min(MAX_FILE_SIZE as u64 + 1) as usize;
    if buffer.len() < length {
        buffer.resize(length, 0);
    }
    (&file).read_exact(&mut buffer[..length])?;
    let stat = Stat::of_open(&file, &metadata)?;
    Ok(ReadFile {
        bytes: &buffer[..length],
        metadata,
        stat,
        settled: stat.is_settled(settled_before),
    })
}

/// Replaces a file, unless it has changed since it was read.
pub(crate) fn replace(path: &Path, original: &ReadFile, new: &[u8]) -> io::Result<()> {
    let metadata = &original.metadata;
    let mut temporary = temporary_beside(path, &mut tempfile::Builder::new())?;
    temporary.as_file_mut().write_all(new)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away; others keep at least the group, where they can.
        let _ = fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(temporary.as_file(), None, Some(metadata.gid())));
    }
    temporary.as_file().set_permissions(metadata.permissions())?;

    let same = Stat::of(&fs::symlink_metadata(path)?) == original.stat
        && (original.settled || fs::read(path)? == original.bytes);
    if !same {
        return Err(io::Error::other("another program changed it during the run"));
    }
    temporary.persist(path)?;
    Ok(())
}

/// Creates or replaces a file of our own, such as a patch, and any missing folders above it.
pub(crate) fn create(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    fs::create_dir_all(folder_of(path)).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
        _ => error,
    })?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let temporary = temporary_beside(path, &mut builder)?;
    fill(temporary.as_file(), content)?;
    temporary.persist(path)?;
    Ok(())
}

/// As [`create`], for a path that the user named: a link, a device or a pipe is written through,
/// as by a shell's `>`.
pub(crate) fn create_named(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fill(&File::options().write(true).create(true).truncate(true).open(path)?, content);
    }
    create(path, content)
}

fn fill(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    content(&mut writer)?;
    writer.flush()
}

fn temporary_beside(path: &Path, builder: &mut tempfile::Builder) -> io::Result<NamedTempFile> {
    let builder = builder.prefix(PREFIX).suffix(SUFFIX).rand_bytes(RANDOM_LENGTH);
    // The crate's own message would name a temporary file that the user never sees.
    let temporary = builder.tempfile_in(folder_of(path)).map_err(|error| error.kind())?;
    // The lock tells other runs that the file is in use. Where there are no locks, its age does.
    let _ = temporary.as_file().lock();
    Ok(temporary)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether a name is that of one of our temporary files.
pub(crate) fn is_temporary(name: &OsStr) -> bool {
    let ending = name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes());
    let rest =
        ending.and_then(|ending| ending.get(RANDOM_LENGTH..)?.strip_prefix(SUFFIX.as_bytes()));
    matches!(rest, Some([] | [b'.', ..]))
}

/// Removes a temporary file if the run that made it is dead.
pub(crate) fn remove_if_abandoned(path: &Path) {
    let Ok(metadata) = fs::symlink_metadata(path) else { return };
    let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
    let old = age.is_some_and(|age| age > Duration::from_secs(60));
    // A writer locks before its first byte, so an empty file may not be locked yet.
    let unlocked =
        || metadata.len() > 0 && File::open(path).is_ok_and(|file| file.try_lock().is_ok());
    if metadata.is_file() && (old || unlocked()) {
        // If this fails, so will the run's own writes here, and those are reported.
        let _ = fs::remove_file(path);
    }
}
