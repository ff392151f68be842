//! Puts the files in `page/` together as one document.

const HTML: &str = include_str!("page/index.html");
const STYLES: [&str; 3] =
    [include_str!("page/base.css"), include_str!("page/game.css"), include_str!("page/panel.css")];

/// Each after those that it imports. They become one module, so no two may declare the same name.
const MODULES: [&str; 8] = [
    include_str!("page/dom.js"),
    include_str!("page/server.js"),
    include_str!("page/scene.js"),
    include_str!("page/table.js"),
    include_str!("page/chat.js"),
    include_str!("page/panel.js"),
    include_str!("page/study.js"),
    include_str!("page/main.js"),
];

/// Only what carries the nonce may run.
pub fn assemble(nonce: &str) -> String {
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let script = String::from_iter(lines.filter(|line| !line.starts_with("import ")));
    HTML.replace("<!-- styles -->", &format!("<style nonce=\"{nonce}\">\n{}</style>", STYLES.concat()))
        .replace("<!-- script -->", &format!("<script type=\"module\" nonce=\"{nonce}\">\n{script}</script>"))
}
