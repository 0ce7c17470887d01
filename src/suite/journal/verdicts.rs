//! Stores and reads the journal's records of tests: lit's results, the runs that later ones are
//! compared with, and the conclusion about each test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use blake3::Hash;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::database::JournalError;
use super::{Journal, key, name_and_content, pack, unpack};
use crate::pipeline::Finding;
use crate::suite::TestResult;
use crate::suite::lit::{LitResult, Observation};
use crate::suite::proofs::JudgedOutputs;

/// The latest result of a test, with its findings and a person's decisions about it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::suite) struct Conclusion {
    /// The hash of the test's text when it ran.
    #[serde(skip)]
    pub content: [u8; 32],
    pub result: TestResult,
    pub findings: Vec<Finding>,
    /// The causes that a person has accepted for it.
    pub accepted: BTreeSet<String>,
    /// Whether `accept --proved` has been given, and waits for its other causes to be accepted.
    #[serde(default)]
    pub accepts_proof: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged: Option<JudgedOutputs>,
    #[serde(skip)]
    pub proposal: Option<Proposal>,
}

impl Conclusion {
    /// Its result as a report has it.
    pub fn reported(&self) -> TestResult {
        let mut result = self.result.clone();
        if let Some(diagnosis) = &mut result.diagnosis {
            diagnosis.accepted.clone_from(&self.accepted);
            diagnosis.proof_accepted = self.accepts_proof && diagnosis.provable;
        }
        result
    }
}

/// The text of a failing test, with its checks rewritten to fit the new output.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::suite) struct Proposal {
    pub text: Vec<u8>,
    /// What these checks no longer see, if anything. Only `accept --lossy` takes them then.
    pub loss: Option<String>,
    /// The other files that the test reads, each with the hash of its content.
    pub inputs: Vec<(Vec<u8>, [u8; 32])>,
}

/// A run of a test that later runs can be held against.
#[derive(Clone)]
pub(in crate::suite) struct Recording {
    pub content: Hash,
    /// Version 1 of the journal kept only the hash.
    pub text: Option<Vec<u8>>,
    pub observation: Observation,
}

impl Journal {
    /// What lit has said so far in the stopped run that this one resumes. Each result comes with the
    /// stamp that its programs and files had then.
    pub(in crate::suite) fn earlier_result(&self, request: &Hash) -> Option<([u8; 32], LitResult)> {
        let sql =
            "SELECT packed FROM observations JOIN runs ON run = id WHERE command = ?1 AND key = ?2";
        let parameters = [self.command.as_bytes(), request.as_bytes()];
        let packed: Vec<u8> = self.rows(sql, parameters, |row| Ok(row.get(0)?)).pop()?;
        postcard::from_bytes(&packed).ok()
    }

    pub(in crate::suite) fn note_result(
        &self,
        name: &Path,
        request: &Hash,
        stamp: &Hash,
        result: &LitResult,
    ) {
        let (run, packed) =
            (self.run(), postcard::to_stdvec(&(stamp.as_bytes(), result)).unwrap_or_default());
        self.write(|connection| {
            let mut insert = connection
                .prepare_cached("INSERT OR REPLACE INTO observations VALUES (?1, ?2, ?3, ?4)")?;
            Ok(insert.execute(params![run, request.as_bytes(), key(name), packed])?)
        });
    }

    /// For each recorded test, the hash of its text in the newest recording.
    pub(in crate::suite) fn recorded_tests(&self) -> BTreeMap<PathBuf, Hash> {
        let sql = "SELECT name, content, max(rowid) FROM recordings GROUP BY name";
        self.rows(sql, [], name_and_content).into_iter().collect()
    }

    /// The recording of a test whose text had the first of these hashes, or else the second, or else
    /// the test's newest recording.
    pub(in crate::suite) fn recording(
        &self,
        name: &Path,
        contents: [Hash; 2],
    ) -> Option<Recording> {
        let sql = "SELECT name, content, packed, text FROM recordings WHERE name = ?1
                   ORDER BY content = ?2 DESC, content = ?3 DESC, rowid DESC LIMIT 1";
        let mut rows =
            self.rows(sql, [key(name), contents[0].as_bytes(), contents[1].as_bytes()], |row| {
                Ok((
                    name_and_content(row)?.1,
                    row.get::<_, Vec<u8>>(2)?,
                    row.get::<_, Option<Vec<u8>>>(3)?,
                ))
            });
        let (content, packed, text) = rows.pop()?;
        let observation = postcard::from_bytes(&packed).ok()?;
        Some(Recording { content, text: text.and_then(|it| unpack(&it)), observation })
    }

    pub(in crate::suite) fn record(&self, name: &Path, text: &[u8], observation: &Observation) {
        let (content, text) = (blake3::hash(text), pack(&text));
        self.write(|it| {
            save_recording(it, key(name), content.as_bytes(), Some(&text), observation)
        });
    }

    pub(in crate::suite) fn conclusions(&self) -> BTreeMap<PathBuf, Conclusion> {
        let sql = "SELECT name, content, is_red, summary, proposal, max(rowid) FROM conclusions GROUP BY name";
        let conclusions = self.rows(sql, [], |row| {
            let (name, content) = name_and_content(row)?;
            let mut conclusion: Conclusion = serde_json::from_str(&row.get::<_, String>(3)?)
                .map_err(|_| JournalError::Unreadable)?;
            (conclusion.content, conclusion.result.is_red) = (content.into(), row.get(2)?);
            let proposal: Vec<u8> = row.get(4)?;
            conclusion.proposal = if proposal.is_empty() { None } else { unpack(&proposal) };
            Ok((name, conclusion))
        });
        conclusions.into_iter().collect()
    }

    pub(in crate::suite) fn conclude<'c>(
        &self,
        conclusions: impl Iterator<Item = (&'c PathBuf, &'c Conclusion)> + Clone,
    ) {
        self.write(|connection| {
            for (name, it) in conclusions.clone() {
                let summary = serde_json::json!(it).to_string();
                let row = (key(name), &it.content, it.result.is_red, &*summary);
                save_conclusion(connection, row, it.proposal.as_ref())?;
            }
            Ok(())
        });
    }
}

pub(super) fn save_recording(
    connection: &Connection,
    name: &[u8],
    content: &[u8; 32],
    text: Option<&[u8]>,
    observation: &Observation,
) -> Result<(), JournalError> {
    let packed = postcard::to_stdvec(observation).unwrap_or_default();
    let sql = "INSERT OR REPLACE INTO recordings VALUES (?1, ?2, ?3, ?4)";
    connection.prepare_cached(sql)?.execute(params![name, content, packed, text])?;
    Ok(())
}

pub(super) fn save_conclusion(
    connection: &Connection,
    (name, content, is_red, summary): (&[u8], &[u8; 32], bool, &str),
    proposal: Option<&Proposal>,
) -> Result<(), JournalError> {
    let proposal = proposal.map(pack).unwrap_or_default();
    let sql = "INSERT OR REPLACE INTO conclusions VALUES (?1, ?2, ?3, ?4, ?5)";
    connection.prepare_cached(sql)?.execute(params![name, content, is_red, summary, proposal])?;
    Ok(())
}
