//! Chromium, driven by real clicks and keys through its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// What the scripts of tests may call.
const HELPERS: &str = "
var all = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
var texts = (selector) => all(selector).map((node) => node.textContent);
var find = (selector, text) => all(selector).find((node) => node.textContent.includes(text));
var isInSight = (node) => { const box = node.getBoundingClientRect(); return box.bottom > 0 && box.top < innerHeight; };
var problems = [];
addEventListener('error', (event) => problems.push(event.message));
addEventListener('unhandledrejection', (event) => problems.push(String(event.reason)));";

pub struct Browser<'a> {
    tree: &'a Tree,
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
}

impl<'a> Browser<'a> {
    /// Opens `page.html` beside the tree. `None` without Chromium.
    pub fn open(tree: &'a Tree) -> Option<Self> {
        if !has(&["chromium", "--version"]) {
            return None;
        }
        let mut command = tree.command("sh");
        // Chromium reads commands from descriptor 3, and answers on 4.
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]);
        command.args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run"]);
        command.args(["--disable-background-networking", "--disable-component-update"]);
        command.args(["--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"]);
        command.args((tree.root.metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", tree.path("../profile").display()));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { tree, process, answers, session: None, calls: 0 };
        let mut tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        tab["flatten"] = true.into();
        browser.session = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        browser.call("Page.enable", json!({}));
        browser.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": HELPERS}));
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser.resize(1280, 800).visit("page.html");
        Some(browser)
    }

    /// The result, or null if a navigation has cut the call short.
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
            if answer["id"] == self.calls {
                return answer["result"].take();
            }
        }
    }

    pub fn value(&mut self, script: &str) -> Value {
        let call = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        self.call("Runtime.evaluate", call)["result"]["value"].take()
    }

    /// Waits for the script to give this value.
    #[track_caller]
    pub fn expect(&mut self, script: &str, expected: impl Into<Value>) -> &mut Self {
        let (start, expected) = (Instant::now(), expected.into());
        loop {
            let value = self.value(script);
            if value == expected {
                assert_eq!(self.value("problems"), json!([]));
                return self;
            } else if start.elapsed() > PATIENCE {
                let page = self.value("[problems, document.body.innerText.slice(0, 3000)]");
                panic!("{script} is {value}, not {expected}, on the page {page}");
            }
            sleep(Duration::from_millis(20));
        }
    }

    /// The visible elements that `selector` finds have just these texts.
    #[track_caller]
    pub fn shows(&mut self, selector: &str, texts: &[&str]) -> &mut Self {
        self.expect(&format!("texts({selector:?})"), texts)
    }

    /// One of them holds this text.
    #[track_caller]
    pub fn says(&mut self, selector: &str, text: &str) -> &mut Self {
        self.expect(&format!("Boolean(find({selector:?}, {text:?}))"), true)
    }

    /// The focus is in sight, on such an element with this text.
    #[track_caller]
    pub fn has_focus(&mut self, selector: &str, text: &str) -> &mut Self {
        let holds = format!("it.matches({selector:?}) && it.textContent.includes({text:?})");
        let script = format!("((it) => {holds} && isInSight(it) || it.outerHTML.slice(0, 200))");
        self.expect(&format!("{script}(document.activeElement)"), true)
    }

    /// Loads a page beside the tree anew, as someone does who is sent its address.
    pub fn visit(&mut self, address: &str) -> &mut Self {
        let folder = self.tree.root.parent().unwrap().display();
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.expect("location.href", "about:blank");
        self.call("Page.navigate", json!({"url": format!("file://{folder}/{address}")}));
        self.says("#shown", ":")
    }

    pub fn reload(&mut self) -> &mut Self {
        self.value("window.isStale = true");
        self.call("Page.reload", json!({}));
        self.expect("!window.isStale && document.readyState", "complete")
    }

    /// From now on, what the page saves goes beside the tree.
    pub fn allow_downloads(&mut self) -> &mut Self {
        let folder = self.tree.root.parent().unwrap();
        self.call("Page.setDownloadBehavior", json!({"behavior": "allow", "downloadPath": folder}));
        self
    }

    /// Waits for a file that the page has saved.
    pub fn downloaded(&mut self, name: &str) -> Value {
        let (start, name) = (Instant::now(), format!("../{name}"));
        while self.tree.path(&name).metadata().map_or(0, |it| it.len()) == 0 {
            assert!(start.elapsed() < PATIENCE, "the page has not saved {name}");
            sleep(Duration::from_millis(20));
        }
        self.tree.json(&name)
    }

    pub fn back(&mut self) -> &mut Self {
        self.value("history.back()");
        self
    }

    pub fn resize(&mut self, width: u32, height: u32) -> &mut Self {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
        self
    }

    /// Clicks on whatever is drawn where the first such element with this text is.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) -> &mut Self {
        let place = self.says(selector, text).value(&format!(
            "{{ const it = find({selector:?}, {text:?}); it.scrollIntoView({{block: 'center'}});
                const box = it.getClientRects()[0]; [box.x + box.width / 2, box.y + box.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let (x, y) = (&place[0], &place[1]);
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
        self
    }

    /// `\r` is Enter, and `\t` is Tab.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for character in keys.chars() {
            let (key, code) = match character {
                '\r' => ("Enter".to_owned(), 13),
                '\t' => ("Tab".to_owned(), 9),
                _ => (character.to_string(), 0),
            };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({"type": kind, "key": key, "text": character, "windowsVirtualKeyCode": code});
                self.call("Input.dispatchKeyEvent", event);
            }
        }
        self
    }

    /// Puts the focus on an element, as enough tabs would, and presses Enter.
    #[track_caller]
    pub fn enter(&mut self, selector: &str, text: &str) -> &mut Self {
        self.says(selector, text).value(&format!("find({selector:?}, {text:?}).focus()"));
        self.press("\r")
    }
}

impl Drop for Browser<'_> {
    fn drop(&mut self) {
        // Waiting closes the pipe, and Chromium ends with it.
        let _ = self.process.wait();
    }
}
