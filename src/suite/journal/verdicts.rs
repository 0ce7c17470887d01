//! What the journal knows of the tests that lit has run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use blake3::Hash;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::database::Error;
use super::{Edit, Journal, hash_of, key, name_of, pack, unpack};
use crate::pipeline::Finding;
use crate::suite::TestResult;
use crate::suite::lit::Observation;

/// What last became of a test.
#[derive(Clone)]
pub(in crate::suite) struct Conclusion {
    pub name: PathBuf,
    /// That of the test once the run has written it.
    pub content: Hash,
    pub summary: Summary,
    pub evidence: Evidence,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::suite) struct Summary {
    pub result: TestResult,
    pub findings: Vec<Finding>,
    /// Whether lit counts it as a failure.
    pub is_red: bool,
    /// The causes that a person has accepted for it.
    pub accepted: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::suite) struct Evidence {
    /// The test before and after the run's own repair.
    pub repair: Option<(Vec<u8>, Vec<u8>)>,
    /// The test with checks that fit the new output.
    pub proposal: Option<Vec<u8>>,
    /// The other files that the test reads, each with its content.
    pub inputs: Vec<(Vec<u8>, [u8; 32])>,
    /// The run in which it last passed.
    pub before: Option<Observation>,
}

/// Which conclusions to read.
#[derive(Clone, Copy)]
pub(in crate::suite) enum Concluded {
    Ever,
    Red,
    /// By the unfinished run that this one resumes.
    InThisRun,
}

impl Journal {
    /// What lit said to this question earlier in the same run.
    pub(in crate::suite) fn observation(&self, question: &Hash) -> Option<Observation> {
        self.read(|connection| {
            let sql = "SELECT packed FROM observations JOIN runs ON run = id WHERE command = ?1 AND key = ?2";
            let mut query = connection.prepare_cached(sql)?;
            let packed = query.query_row([self.command.as_bytes(), question.as_bytes()], |row| row.get(0));
            packed.optional()?.map(observation).transpose()
        })?
    }

    pub(in crate::suite) fn observe(
        &self,
        name: &Path,
        question: &Hash,
        observation: &Observation,
    ) {
        let packed = postcard::to_stdvec(observation).unwrap_or_default();
        self.write(|connection, run| {
            let mut insert = connection
                .prepare_cached("INSERT OR REPLACE INTO observations VALUES (?1, ?2, ?3, ?4)")?;
            Ok(insert.execute(params![run, question.as_bytes(), key(name), packed])?)
        });
    }

    /// The recorded run of a test, with the content that the test had then.
    pub(in crate::suite) fn recording(&self, name: &Path) -> Option<(Hash, Observation)> {
        self.read(|connection| {
            let mut query = connection
                .prepare_cached("SELECT content, packed FROM recordings WHERE name = ?1")?;
            let found =
                query.query_row([key(name)], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
            found.map(|(content, packed)| Ok((hash_of(content), observation(packed)?))).transpose()
        })?
    }

    pub(in crate::suite) fn conclusions(&self, which: Concluded) -> Vec<Conclusion> {
        let conclusions = self.read(|connection| {
            let condition = match which {
                Concluded::Ever => "?1 IS NOT NULL",
                Concluded::Red => "is_red AND ?1 IS NOT NULL",
                Concluded::InThisRun => "run IN (SELECT id FROM runs WHERE command = ?1)",
            };
            let sql = format!("SELECT name, content, summary, evidence FROM conclusions WHERE {condition} ORDER BY name");
            let mut query = connection.prepare(&sql)?;
            let (mut rows, mut conclusions) = (query.query([self.command.as_bytes()])?, Vec::new());
            while let Some(row) = rows.next()? {
                conclusions.push(Conclusion {
                    name: name_of(row.get(0)?)?,
                    content: hash_of(row.get(1)?),
                    summary: serde_json::from_str(&row.get::<_, String>(2)?).map_err(|_| Error::Unreadable)?,
                    evidence: unpack(&row.get::<_, Vec<u8>>(3)?).ok_or(Error::Unreadable)?,
                });
            }
            Ok(conclusions)
        });
        conclusions.unwrap_or_default()
    }

    /// Stores all that a run has found out, at once.
    pub(in crate::suite) fn conclude(
        &self,
        conclusions: &[Conclusion],
        edits: &[Edit],
        recordings: &[(&Path, Hash, &Observation)],
    ) {
        self.write(|connection, run| {
            conclusions.iter().try_for_each(|conclusion| conclusion.save(connection, run))?;
            edits.iter().try_for_each(|edit| edit.row().save(connection, run))?;
            for (name, content, observation) in recordings {
                let packed = postcard::to_stdvec(observation).unwrap_or_default();
                let mut insert = connection
                    .prepare_cached("INSERT OR REPLACE INTO recordings VALUES (?1, ?2, ?3)")?;
                insert.execute(params![key(name), content.as_bytes(), packed])?;
            }
            Ok(())
        });
    }
}

fn observation(packed: Vec<u8>) -> Result<Observation, Error> {
    postcard::from_bytes(&packed).ok().filter(Observation::is_whole).ok_or(Error::Unreadable)
}

impl Conclusion {
    fn save(&self, connection: &Connection, run: i64) -> Result<(), Error> {
        let (summary, evidence) =
            (serde_json::json!(self.summary).to_string(), pack(&self.evidence));
        let mut insert = connection
            .prepare_cached("INSERT OR REPLACE INTO conclusions VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?;
        insert.execute(params![
            key(&self.name),
            self.content.as_bytes(),
            run,
            self.summary.is_red,
            summary,
            evidence
        ])?;
        Ok(())
    }
}
