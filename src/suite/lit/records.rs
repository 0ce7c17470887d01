//! Keeps lit's own records true. They would otherwise tell of originals, repairs that were taken
//! back, and stand-ins.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::{Address, Lit};
use crate::engine::disk;

/// A negative time marks a test that `--filter-failed` takes.
const TIMES: &str = ".lit_test_times.txt";

impl Lit<'_> {
    /// Records for each test whether it fails as it is now.
    pub(in crate::suite) fn put_on_record<'p>(
        &self,
        verdicts: impl Iterator<Item = (&'p Path, bool)>,
    ) {
        let mut by_file = BTreeMap::<_, Vec<(&Address, bool)>>::new();
        for (test, fails) in
            verdicts.filter_map(|(path, fails)| Some((self.catalogue.tests.get(path)?, fails)))
        {
            by_file
                .entry(self.catalogue.suites[test.suite].exec_root.join(TIMES))
                .or_default()
                .push((test, fails));
        }
        for (file, verdicts) in by_file {
            let old = fs::read(&file).unwrap_or_default();
            let is_a_test =
                |name: &[u8]| !name.to_path_lossy().file_name().is_some_and(disk::is_temporary);
            let entries = old
                .lines()
                .filter_map(|line| line.split_once_str(" "))
                .filter(|(_, name)| is_a_test(name));
            let mut times: BTreeMap<Vec<u8>, Vec<u8>> =
                entries.map(|(time, name)| (name.to_vec(), time.to_vec())).collect();
            for (test, fails) in verdicts {
                let name = bstr::join("/", test.name.iter().map(|part| part.as_encoded_bytes()));
                let time = times.entry(name).or_insert_with(|| b"1.000000e-03".to_vec());
                *time =
                    [if fails { &b"-"[..] } else { b"" }, time.strip_prefix(b"-").unwrap_or(time)]
                        .concat();
            }
            let new: Vec<u8> = times
                .iter()
                .flat_map(|(name, time)| [time, &b" "[..], name, b"\n"].concat())
                .collect();
            // lit itself only warns where it cannot write them.
            let _ = disk::create(&file, |out| out.write_all(&new));
        }
    }

    /// Removes what a stand-in has left in the suite's `Output` folder.
    pub(in crate::suite) fn remove_traces(&self, stand_in: &Address) {
        let place = self.catalogue.suites[stand_in.suite].exec_root.join(&stand_in.name);
        let name = place.file_name().unwrap_or_default().as_encoded_bytes();
        let entries = fs::read_dir(place.with_file_name("Output")).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(name))
        {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}
