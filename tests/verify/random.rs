//! Random suites under random commands, edits, kills and rebuilds. After each step, exit code 0 must
//! mean that plain lit is green, and no byte that the user wrote may be gone.
//!
//! `IRMIGRATE_SEEDS=10..50` tries other seeds.

use std::collections::BTreeMap;
use std::{env, fs, thread};

use crate::resume::TICK;
use crate::suite::*;
use crate::support::*;

const STEPS: usize = 14;
const REBUILDS: [&str; 5] = ["", "", "s/zext/zext nneg/", "s/zext/sext/", "/zext/Q3"];

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e3779b97f4a7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d049bb133111eb);
        (mixed ^ mixed >> 31) as usize % bound
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}

type Texts = BTreeMap<String, String>;

struct Scene {
    tree: Tree,
    lit: &'static str,
    dice: Dice,
    /// Each file as the user last saved it.
    saved: Texts,
    /// What has happened so far, for the message of a failure.
    story: Vec<String>,
}

fn random_test(dice: &mut Dice) -> String {
    let (input, checks) = dice.pick(&[
        ("%s", "; CHECK: @f(i8* %p, i8 %x)\n; CHECK: %w = zext i8 %x to i32\n"),
        ("%s", "; CHECK: %w = zext i8 %x to i32\n"),
        ("%s", "; CHECK: @f({{[i]8.}} %p\n"),
        ("%s", "; RUN: grep -q '[i]8[*]' %s\n; CHECK: @f\n"),
        ("%S/Inputs/shared.ll", "; CHECK: @shared(\n"),
        ("%S/0.ll", "; RUN: cc %S/0.ll | FileCheck %S/0.ll\n; CHECK: @f\n"),
    ]);
    let run = format!("; RUN: cc {input} | FileCheck %s\n").repeat(1 + dice.below(2));
    let module = "define i32 @f(i8* %p, i8 %x) {\n  %w = zext i8 %x to i32\n  ret i32 %w\n}\n";
    format!("{run}{checks}{module}").replace('\n', dice.pick(&["\n", "\n", "\r\n"]))
}

impl Scene {
    fn new(seed: u64) -> Option<Self> {
        let ((tree, _), mut dice) = (suite(&[]).filter(|_| has_git())?, Dice(seed));
        let mut saved =
            Texts::from([("Inputs/shared.ll".into(), "declare void @shared(i8*)\n".into())]);
        saved.extend(
            (0..3 + dice.below(3)).map(|number| (format!("{number}.ll"), random_test(&mut dice))),
        );
        saved.iter().for_each(|(name, text)| tree.write(name, text));
        let configuration = format!(
            "{}config.excludes = ['Inputs']\nconfig.test_format.execute_external = {}\n\
             config.test_source_root = os.path.dirname(__file__)\n\
             config.environment['PATH'] = '{}:{}:' + os.defpath\n",
            tree.read("lit.cfg.py"),
            dice.pick(&["False", "True"]),
            tree.path("../bin").display(),
            llvm()?,
        );
        tree.write("lit.cfg.py", configuration);
        let site = format!(
            "lit_config.load_config(config, {:?})\nconfig.name = 'other'\n",
            tree.path("lit.cfg.py")
        );
        tree.write("../other/lit.site.cfg.py", site);
        script(&tree, "../bin/tick", TICK);
        script(&tree, "../bin/cc", "tick cc; opt -S < $1 | sed -f ${0%/*}/edit");
        tree.write("../bin/edit", "");
        tree.shell(&format!("git init -q && {COMMIT}")).exits(0);
        let lit = dice.pick(&["lit -j1", "lit -j2 .", "lit -j1 . ../other"]);
        Some(Self { tree, lit, dice, saved, story: vec![format!("seed {seed}, {lit}")] })
    }

    fn texts(&self) -> Texts {
        self.saved.keys().map(|name| (name.clone(), self.tree.read(name))).collect()
    }

    fn step(&mut self) {
        let name = self.dice.pick(&Vec::from_iter(self.saved.keys().cloned()));
        let command = match self.dice.below(16) {
            0..=1 => {
                let line = self.dice.pick(&[
                    "; A remark of mine",
                    "; A remark of mine",
                    "; CHECK: never printed",
                ]);
                let text = format!("{}{line} {}\n", self.tree.read(&name), self.story.len());
                self.story.push(format!("add `{line}` to {name}"));
                self.tree.write(&name, &text);
                self.saved.insert(name, text);
                return;
            }
            2..=3 => {
                let edit = self.dice.pick(&REBUILDS);
                self.story.push(format!("rebuild with `{edit}`"));
                return self.tree.write("../bin/edit", edit);
            }
            4 => self.dice.pick(&["apply", "undo"]).to_owned(),
            5..=7 => format!("apply {} --lit '{}'", self.dice.pick(&["", "--repair"]), self.lit),
            8..=12 => {
                let flags = self.dice.pick(&[
                    "",
                    "--record",
                    "--repair",
                    "--since HEAD",
                    "--since HEAD --repair",
                ]);
                format!("test {flags} --lit '{}'", self.lit)
            }
            _ => format!(
                "accept {} --lit '{}'",
                self.dice.pick(&["--cause zext-gains-nneg", &name]),
                self.lit
            ),
        };
        if self.dice.below(4) == 0 {
            let stop = format!("{} {}", 1 + self.dice.below(12), self.dice.pick(&["KILL", "TERM"]));
            self.run(&command, Some(&stop));
            // The compiler may be rebuilt before the command is given again.
            if self.dice.below(2) == 0 {
                self.story.push("rebuild".to_owned());
                self.tree.write("../bin/edit", self.dice.pick(&REBUILDS));
            }
        }
        self.run(&command, None);
    }

    fn run(&mut self, command: &str, stop: Option<&str>) {
        let (tree, before) = (&self.tree, self.texts());
        let stop_line = stop.map(|it| format!("echo {it} $$ > ../stop;")).unwrap_or_default();
        let ran = tree.shell(&format!(": > ../ticks; {stop_line} exec irmigrate {command}"));
        let _ = fs::remove_file(tree.path("../stop"));
        self.story.push(format!("{command}, stopped at {stop:?}, gives {}", ran.code));
        let (after, story) = (self.texts(), format!("{:#?}\n{ran:#?}", self.story));
        let is_refused = ran.code == 2 && command.starts_with("accept");
        assert!(
            matches!(ran.code, 0 | 1) || is_refused || stop.is_some() && ran.code != 101,
            "{story}"
        );

        for (name, text) in &self.saved {
            let own = |text: &str| text.matches("A remark of mine").count();
            assert_eq!(own(&after[name]), own(text), "{name} has lost a line: {story}");
        }
        let is_test = command.starts_with("test");
        assert!(
            after == before || !is_test || command.contains("--repair"),
            "a file has changed: {story}"
        );
        if ran.code == 0 && command.contains("--lit") {
            let edited = Vec::from_iter(after.keys().filter(|name| after[*name] != before[*name]));
            let path = if self.lit.contains('.') { "" } else { "." };
            let lit = tree.shell(&format!("{} {path}", self.lit));
            assert!(matches!(lit.code, 0 | 1), "{lit:?}");
            let red =
                lit.stdout.lines().filter_map(|it| it.strip_prefix("FAIL: ")?.split(' ').nth(2));
            for name in red {
                let is_affected = edited
                    .iter()
                    .any(|it| *it == name || after[name].contains(&format!("%S/{it}")));
                assert!(!is_test && !is_affected, "{name} is red: {story}");
            }
        }
    }

    fn play(mut self) {
        (0..STEPS).for_each(|_| self.step());
        while !self.tree.run("undo").stderr.contains("nothing to undo") {}
        assert_eq!(self.texts(), self.saved, "undo has not restored every byte: {:#?}", self.story);
    }
}

#[test]
fn no_sequence_of_commands_lies_or_loses_work() {
    let seeds = env::var("IRMIGRATE_SEEDS").unwrap_or("0..2".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range such as 10..50");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    thread::scope(|scope| {
        for half in 0..2 {
            let own = seeds.clone().filter(move |seed| seed % 2 == half);
            scope.spawn(|| own.filter_map(Scene::new).for_each(Scene::play));
        }
    });
}
