//! Lines of input, from a person at a terminal or from a pipe.

use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reedline::{
    ColumnarMenu, Completer, CompletionResult, DefaultPrompt, DefaultPromptSegment, Emacs, ExampleHighlighter,
    ExternalPrinter, FileBackedHistory, KeyCode, KeyModifiers, MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu,
    Signal, Span, Suggestion,
};
use whichone::protocol::MAX_REQUEST_BYTES;

const HISTORY_LINES: usize = 1000;
/// How often the editor looks for news from another thread.
const NEWS_INTERVAL: Duration = Duration::from_millis(25);

/// Reads a line, and says whether there was one. Of an overlong line, one byte more than the limit is kept.
pub fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    line.shrink_to(1 << 20);
    let length = input.take(MAX_REQUEST_BYTES as u64 + 1).read_until(b'\n', line)?;
    if line.pop_if(|last| *last == b'\n').is_none() && length > MAX_REQUEST_BYTES {
        input.skip_until(b'\n')?;
    }
    Ok(length > 0)
}

/// Standard input, with editing if it is a terminal.
pub struct Lines {
    editor: Option<Reedline>,
    words: Words,
}

impl Lines {
    /// `history` names a file in the home folder that keeps what was typed.
    pub fn new(history: Option<&str>) -> Lines {
        let (words, at_terminal) = (Words::default(), io::stdin().is_terminal() && io::stdout().is_terminal());
        Lines { editor: at_terminal.then(|| editor(words.clone(), history)), words }
    }

    pub fn is_interactive(&self) -> bool {
        self.editor.is_some()
    }

    /// Sets the words that Tab completes.
    pub fn complete_with(&mut self, words: Vec<String>) {
        *self.words.0.lock().unwrap_or_else(PoisonError::into_inner) = words;
    }

    /// Lets another thread show news, or an error. At a terminal it goes above the line that is being typed.
    pub fn announcer(&mut self) -> impl Fn(Result<String, String>) + Send + use<> {
        let printer = ExternalPrinter::<String>::default();
        let above_prompt = self.editor.is_some().then(|| printer.sender());
        self.editor =
            self.editor.take().map(|editor| editor.with_external_printer(printer).with_poll_interval(NEWS_INTERVAL));
        // If nobody is reading, the main loop finds out for itself.
        move |news| match (&above_prompt, news) {
            (Some(sender), Ok(text) | Err(text)) => {
                let is_plain = anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never;
                _ = sender.send(if is_plain { anstream::adapter::strip_str(&text).to_string() } else { text });
            }
            (None, Ok(text)) => _ = anstream::stdout().write_all(text.as_bytes()),
            (None, Err(text)) => _ = anstream::stderr().write_all(text.as_bytes()),
        }
    }

    /// `None` at the end of input, or at Ctrl-C on an empty line.
    pub fn next(&mut self, prompt: &str) -> io::Result<Option<String>> {
        let Some(editor) = &mut self.editor else {
            let mut line = vec![];
            return Ok(read_line(&mut io::stdin().lock(), &mut line)?.then(|| String::from_utf8_lossy(&line).into()));
        };
        let prompt = DefaultPrompt::new(DefaultPromptSegment::Basic(prompt.to_string()), DefaultPromptSegment::Empty);
        Ok(match editor.read_line(&prompt)? {
            Signal::Success(line) => Some(line),
            Signal::CtrlC(abandoned) if !abandoned.is_empty() => Some(String::new()),
            _ => None,
        })
    }
}

fn editor(words: Words, history: Option<&str>) -> Reedline {
    const MENU: &str = "completions";
    let mut keys = reedline::default_emacs_keybindings();
    let open_or_move = ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext]);
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, open_or_move);
    // The default highlighter writes in white, which a light terminal hides.
    let (mut highlighter, plain) = (ExampleHighlighter::default(), Default::default());
    highlighter.change_colors(plain, plain, plain);
    // Without a home to keep it in, history lasts for this run.
    let file = history.and_then(|name| Some(std::env::home_dir()?.join(name)));
    let history = file.and_then(|file| FileBackedHistory::with_file(HISTORY_LINES, file).ok()).unwrap_or_default();
    Reedline::create()
        .with_history(Box::new(history))
        .with_highlighter(Box::new(highlighter))
        .with_completer(Box::new(words))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name(MENU))))
        .with_edit_mode(Box::new(Emacs::new(keys)))
}

#[derive(Clone, Default)]
struct Words(Arc<Mutex<Vec<String>>>);

impl Completer for Words {
    fn complete(&mut self, line: &str, end: usize) -> CompletionResult {
        let start =
            line[..end].trim_end_matches(|letter: char| letter.is_alphanumeric() || "_:".contains(letter)).len();
        let words = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let suggest =
            |word: &String| Suggestion { value: word.clone(), span: Span::new(start, end), ..Suggestion::default() };
        CompletionResult::fresh(Vec::from_iter(
            words.iter().filter(|word| word.starts_with(&line[start..end])).map(suggest),
        ))
    }
}
