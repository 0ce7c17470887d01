//! What `stat` says about a file.

use std::fs::{File, Metadata};
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The coarsest clock of a common file system. An edit within one tick may not show in `stat`.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// Size, modification time, change time and inode, in the form that the cache stores.
pub(super) type Stamp = [u8; 32];

/// The part of a file's metadata that shows whether it has changed, and whether it may be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stat {
    pub size: u64,
    pub links: u64,
    pub read_only: bool,
    modified: i64,
    /// Unlike the modification time, no program can set it back.
    changed: i64,
    inode: u64,
}

impl Stat {
    #[cfg(unix)]
    pub(super) fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let time = |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Self {
            size: metadata.len(),
            links: metadata.nlink(),
            read_only: metadata.permissions().readonly(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
        }
    }

    /// Without a change time no stamp can be trusted, so files never count as settled.
    #[cfg(not(unix))]
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            links: 1,
            read_only: metadata.permissions().readonly(),
            modified: metadata.modified().map_or(0, nanoseconds),
            changed: i64::MAX,
            inode: 0,
        }
    }

    /// Windows counts the names of a file only while it is open.
    pub(super) fn of_open(_file: &File, metadata: &Metadata) -> io::Result<Self> {
        Ok(Self {
            #[cfg(windows)]
            links: winapi_util::file::information(_file)?.number_of_links(),
            ..Self::of(metadata)
        })
    }

    /// Whether any later edit is sure to change the stamp. See [`settled_before`].
    pub(super) fn is_settled(&self, before: i64) -> bool {
        self.modified.max(self.changed) < before
    }

    pub(super) fn stamp(&self) -> Stamp {
        let fields = [self.size, self.modified as u64, self.changed as u64, self.inode];
        let mut stamp = [0; 32];
        stamp.copy_from_slice(fields.map(u64::to_le_bytes).as_flattened());
        stamp
    }
}

/// The time before which a file must have last changed for its stamp to be trusted from now on.
pub(super) fn settled_before() -> i64 {
    nanoseconds(SystemTime::now() - CLOCK_TICK)
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}
