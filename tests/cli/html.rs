//! The HTML report in a real browser.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::support::*;

/// Uses the page as a reviewer would, and leaves what it saw in the title.
const REVIEWER: &str = r##"<script>
const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
const choose = (id, value, event) => Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event(event));
const seen = { totals: texts(".total b"), folders: texts("#folders code"), causes: texts("#causes code") };
seen.queue = texts("summary code");
seen.marked = texts(".added mark");
seen.findingFollows = document.querySelector(".diff .finding").previousSibling.lastChild.textContent;
choose("view", "all", "change");
seen.listed = [texts("summary").length];
document.getElementById("more").click();
seen.listed.push(texts("summary").length);
choose("search", "MANY 149", "input");
seen.found = texts("summary code");
choose("search", "", "input");
document.querySelector("#folders button:last-of-type").click();
seen.inFolder = texts("summary code");
seen.images = document.images.length;
document.title = JSON.stringify(seen).replaceAll("<", "[").replaceAll(">", "]");
</script>"##;

#[test]
fn a_reviewer_can_filter_search_and_read_diffs() {
    if !has(&["chromium", "--version"]) {
        return;
    }
    let tree = Tree::new(&[(
        "odd/<img src=x>.ll",
        &PHI.replace("entry:", "entry: ; </script><img src=x>"),
    )]);
    for index in 0..150 {
        tree.write(format!("many/{index}.ll"), TYPED);
    }
    tree.run("check --report page.html").exits(1);
    tree.write("page.html", tree.read("page.html") + REVIEWER);

    let mut browser = tree.command("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args(["--disable-component-update", "--disable-sync", "--disable-quic", "--dump-dom"]);
    if tree.root.metadata().unwrap().uid() == 0 {
        browser.arg("--no-sandbox");
    }
    browser
        .arg(format!("--user-data-dir={}", tree.path("profile").display()))
        .arg(tree.path("page.html"));
    let page = finish(&mut browser).exits(0).stdout;
    let title = page.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    assert_eq!(
        serde_json::from_str::<Value>(title).expect("the scripts run"),
        json!({
            "totals": ["151", "151", "1", "0"],
            "folders": ["many/", "odd/"],
            "causes": ["phi-cast-dropped"],
            "queue": ["odd/[img src=x].ll"],
            "marked": ["ptr", "ptr", "ptr", "%p", "ptr"],
            "findingFollows": "  %r = phi i32* [ %q, %entry ]",
            "listed": [100, 151],
            "found": ["many/149.ll"],
            "inFolder": ["odd/[img src=x].ll"],
            "images": 0,
        })
    );
}
