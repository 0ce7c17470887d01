//! Writes a list of passes as the value of `-passes=`.

use super::tables::PassLevel;

/// A pass, by its name in the new pass manager.
pub(super) struct PipelinePass {
    pub name: String,
    pub level: PassLevel,
}

/// The pipeline that runs `entries` in order.
///
/// Since LLVM 13, each flag of `opt` ran over the whole module before the next. The old pass manager
/// instead `interleaved` them: adjacent loop passes ran loop by loop, and the function passes after
/// a call-graph pass ran inside it.
pub(super) fn write(entries: &[PipelinePass], interleaved: bool) -> String {
    let is_within_function =
        |entry: &PipelinePass| !matches!(entry.level, PassLevel::Module | PassLevel::Cgscc);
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
        let joins = |entry: &&PipelinePass| match first.level {
            PassLevel::Module => false,
            PassLevel::Cgscc => interleaved && entry.level != PassLevel::Module,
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
            PassLevel::Cgscc => format!("cgscc({})", inner.join(",")),
            _ => inner.join(","),
        });
        rest = after;
    }
    parts.join(",")
}

fn function_pipeline(entries: &[PipelinePass], interleaved: bool) -> String {
    let is_loop =
        |entry: &PipelinePass| matches!(entry.level, PassLevel::Loop | PassLevel::LoopMssa);
    // Only some loop passes keep MemorySSA up to date, so the two kinds never share an adaptor.
    let runs =
        entries.chunk_by(|left, right| interleaved && is_loop(left) && left.level == right.level);
    let part = |run: &[PipelinePass]| {
        let names = run.iter().map(|entry| &entry.name[..]).collect::<Vec<_>>().join(",");
        match run[0].level {
            PassLevel::Loop => format!("loop({names})"),
            PassLevel::LoopMssa => format!("loop-mssa({names})"),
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
        let entries = |names: &str| -> Vec<PipelinePass> {
            let level = |name: char| match name {
                'm' => PassLevel::Module,
                'c' => PassLevel::Cgscc,
                'f' => PassLevel::Function,
                'l' => PassLevel::Loop,
                _ => PassLevel::LoopMssa,
            };
            names
                .chars()
                .map(|name| PipelinePass { name: name.into(), level: level(name) })
                .collect()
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
