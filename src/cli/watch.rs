//! Notices when files are saved.
//!
//! Many editors save by renaming a new file over the old one, which ends a watch on that file. So folders are watched.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use whichone::{Error, Result};

/// A burst of saves has ended after this long without one.
const QUIET: Duration = Duration::from_millis(30);
/// A burst is reported after this long, even if it goes on.
const LONGEST_BURST: Duration = Duration::from_secs(1);

const DOMAIN_FOLDERS: [&str; 3] = ["grammars", "rules", "models"];
const SOURCE_ENDINGS: [&str; 6] = [".pest", ".rules", ".lp", ".model", ".params.json", ".policy.json"];

/// Watches until it is dropped.
pub struct Watcher(Sender<Message>);

enum Message {
    Changed(notify::Result<Event>),
    Follow(Vec<PathBuf>),
    Stop,
}

struct Watching {
    notifier: RecommendedWatcher,
    /// Those that exist are watched, without their subfolders.
    folders: BTreeSet<PathBuf>,
    /// These count whatever their names.
    named: BTreeSet<PathBuf>,
}

impl Watcher {
    /// Calls `on_save`, on another thread, once after each burst of changes. A path is a domain's folder or a file.
    /// Grammar, rule and model files beside those count too, new ones included.
    pub fn start(paths: &[impl AsRef<Path>], on_save: impl FnMut() + Send + 'static) -> Result<Watcher> {
        let failed = |cause| Error::new("io", format!("cannot watch for saved files: {cause}"));
        let (sender, messages) = mpsc::channel();
        let changes = sender.clone();
        let notifier = notify::recommended_watcher(move |event| _ = changes.send(Message::Changed(event)));
        let mut watching = Watching { notifier: notifier.map_err(failed)?, folders: [].into(), named: [].into() };
        watching.add(absolute(paths));
        watching.renew().map_err(failed)?;
        std::thread::spawn(move || watching.run(&messages, on_save));
        Ok(Watcher(sender))
    }

    /// Watches these too, such as the files that a program turned out to include.
    pub fn follow(&self, paths: &[impl AsRef<Path>]) {
        _ = self.0.send(Message::Follow(absolute(paths)));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.0.send(Message::Stop);
    }
}

impl Watching {
    fn run(mut self, messages: &Receiver<Message>, mut on_save: impl FnMut()) {
        // When the burst under way began, and its latest save.
        let mut burst = None::<(Instant, Instant)>;
        loop {
            let due = burst.map(|(first, last)| (last + QUIET).min(first + LONGEST_BURST));
            let message = match due.map(|due| due.checked_duration_since(Instant::now())) {
                None => messages.recv().ok(),
                Some(left) => left.and_then(|left| messages.recv_timeout(left).ok()),
            };
            match message {
                Some(Message::Stop) => return,
                Some(Message::Follow(paths)) => {
                    self.add(paths);
                    _ = self.renew();
                }
                Some(Message::Changed(Ok(event))) if !self.matters(&event) => {}
                // After an error, a save may have been missed.
                Some(Message::Changed(_)) => {
                    burst = Some((burst.map_or_else(Instant::now, |(first, _)| first), Instant::now()));
                }
                None => {
                    burst = None;
                    // A folder may be new, or replaced. One that cannot be watched now is tried again next time.
                    _ = self.renew();
                    on_save();
                }
            }
        }
    }

    fn add(&mut self, paths: Vec<PathBuf>) {
        for path in paths {
            if path.is_dir() {
                self.named.extend(DOMAIN_FOLDERS.map(|name| path.join(name)));
                self.folders.extend(DOMAIN_FOLDERS.map(|name| path.join(name)));
                self.folders.insert(path);
            } else {
                self.folders.extend(path.parent().map(Path::to_path_buf));
                self.named.insert(path);
            }
        }
    }

    fn renew(&mut self) -> notify::Result<()> {
        let existing = self.folders.iter().filter(|folder| folder.is_dir());
        let results = Vec::from_iter(existing.map(|folder| self.notifier.watch(folder, RecursiveMode::NonRecursive)));
        results.into_iter().collect()
    }

    fn matters(&self, event: &Event) -> bool {
        let is_source = |name: &str| !name.starts_with('.') && SOURCE_ENDINGS.iter().any(|end| name.ends_with(end));
        let counts = |path: &PathBuf| {
            self.named.contains(path) || path.file_name().is_some_and(|name| is_source(&name.to_string_lossy()))
        };
        // Reading the files is an event too.
        event.need_rescan() || !matches!(event.kind, EventKind::Access(_)) && event.paths.iter().any(counts)
    }
}

/// Each path as events name it, with where it leads if it is a link.
fn absolute(paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    let spellings = |path: &Path| {
        let whole = path::absolute(path).ok()?;
        let in_real_folder = whole.parent()?.canonicalize().ok().zip(whole.file_name()).map(|(up, name)| up.join(name));
        Some([in_real_folder.filter(|_| !whole.is_dir()), whole.canonicalize().ok()])
    };
    paths.iter().filter_map(|path| spellings(path.as_ref())).flatten().flatten().collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn every_kind_of_save_is_noticed_and_nothing_else() {
        let (folder, (sender, saves)) = (tempfile::tempdir().unwrap(), mpsc::channel());
        let path = |name: &str| folder.path().join(name);
        fs::create_dir(path("rules")).unwrap();
        let _watcher = Watcher::start(&[folder.path()], move || _ = sender.send(())).unwrap();
        let stays_quiet = || saves.recv_timeout(10 * QUIET).is_err();
        let noticed = |what: &str| {
            saves.recv_timeout(Duration::from_secs(60)).expect(what);
            while !stays_quiet() {}
        };

        fs::write(path("rules/a.rules"), "a.").unwrap();
        noticed("a new file");
        for _ in 0..2 {
            fs::write(path("rules/a.tmp"), "b.").unwrap();
            fs::rename(path("rules/a.tmp"), path("rules/a.rules")).unwrap();
            noticed("a save by renaming");
        }
        fs::create_dir(path("models")).unwrap();
        noticed("a new folder");
        fs::write(path("models/a.params.json"), "{}").unwrap();
        noticed("a file in the new folder");

        fs::read(path("rules/a.rules")).unwrap();
        ["rules/.a.rules", "rules/a.rules~", "log.json"].iter().for_each(|name| fs::write(path(name), "").unwrap());
        assert!(stays_quiet());
    }
}
