//! Writes a list of passes as the value of `-passes=`.

use super::tables::Level;

/// A pass, by its name in the new pass manager.
pub(super) struct Entry {
    pub name: String,
    pub level: Level,
}

/// The pipeline that runs `entries` in order.
///
/// Since LLVM 13, each flag of `opt` ran over the whole module before the next. The old pass manager
/// instead `interleaved` them: adjacent loop passes ran loop by loop, and the function passes after
/// a call-graph pass ran inside it.
pub(super) fn write(entries: &[Entry], interleaved: bool) -> String {
    let is_within_function = |entry: &Entry| !matches!(entry.level, Level::Module | Level::Cgscc);
    match entries {
        [only] => return only.name.clone(),
        _ if entries.iter().all(is_within_function) => {
            // `opt` takes the level of the whole pipeline from its first pass.
            return function_pipeline(entries, interleaved);
        }
        _ => {}
    }
    let mut parts = Vec::new();
    let mut rest = entries;
    while let Some(first) = rest.first() {
        let joins = |entry: &&Entry| match first.level {
            Level::Module => false,
            Level::Cgscc => interleaved && entry.level != Level::Module,
            _ => is_within_function(entry),
        };
        let (group, after) = rest.split_at(1 + rest[1..].iter().take_while(joins).count());
        let inner =
            group.chunk_by(|left, right| is_within_function(left) && is_within_function(right));
        let inner: Vec<String> = inner
            .map(|run| match is_within_function(&run[0]) {
                true => format!("function({})", function_pipeline(run, interleaved)),
                false => run[0].name.clone(),
            })
            .collect();
        parts.push(match first.level {
            Level::Cgscc => format!("cgscc({})", inner.join(",")),
            _ => inner.join(","),
        });
        rest = after;
    }
    parts.join(",")
}

fn function_pipeline(entries: &[Entry], interleaved: bool) -> String {
    let is_loop = |entry: &Entry| matches!(entry.level, Level::Loop | Level::LoopMssa);
    // Only some loop passes keep MemorySSA up to date, so the two kinds never share an adaptor.
    let runs =
        entries.chunk_by(|left, right| interleaved && is_loop(left) && left.level == right.level);
    let part = |run: &[Entry]| {
        let names = run.iter().map(|entry| &entry.name[..]).collect::<Vec<_>>().join(",");
        match run[0].level {
            Level::Loop => format!("loop({names})"),
            Level::LoopMssa => format!("loop-mssa({names})"),
            _ => names,
        }
    };
    runs.map(part).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_nest_by_level() {
        let entries = |names: &str| -> Vec<Entry> {
            let level = |name: char| match name {
                'm' => Level::Module,
                'c' => Level::Cgscc,
                'f' => Level::Function,
                'l' => Level::Loop,
                _ => Level::LoopMssa,
            };
            names.chars().map(|name| Entry { name: name.into(), level: level(name) }).collect()
        };
        for (names, separate, interleaved) in [
            ("s", "s", "s"),
            ("ff", "f,f", "f,f"),
            ("fllm", "function(f,loop(l),loop(l)),m", "function(f,loop(l,l)),m"),
            (
                "mcfsc",
                "m,cgscc(c),function(f,loop-mssa(s)),cgscc(c)",
                "m,cgscc(c,function(f,loop-mssa(s)),c)",
            ),
        ] {
            assert_eq!(write(&entries(names), false), separate);
            assert_eq!(write(&entries(names), true), interleaved);
        }
    }
}
