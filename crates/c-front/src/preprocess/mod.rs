//! The preprocessor: files to one vector of tokens.
//!
//! Tokens come from a stack of expansions that are still to be read, and from the current file when that is empty.
//! This type also keeps the unit's errors, since it knows the macro that each token came from.

mod condition;
mod directive;
mod expand;
mod include;

use crate::lexer::Lexer;
use crate::token::*;
use crate::{Config, MacroOption, headers, limits};
use expand::Macro;
use gallop_base::{Diagnostic, Name, SourceFile};
use include::{Files, Frame};
use rustc_hash::FxHashMap;

pub struct Preprocessor {
    pub words: Words,
    pub errors: Vec<Diagnostic>,
    /// After an error that makes the rest of the unit meaningless. No more are recorded.
    pub stopped: bool,
    /// From which token of the output on each value of `#pragma pack` holds. 0 stands for none.
    pub packs: Vec<(usize, u32)>,
    /// The names in `#pragma weak`.
    pub weak: Vec<Word>,
    pack_stack: Vec<u32>,
    output: Vec<Token>,
    files: Files,
    frame: Frame,
    /// The files to go on with when the current one ends.
    outer: Vec<Frame>,
    /// Every definition so far. The first is not used.
    macros: Vec<Macro>,
    bodies: Vec<Token>,
    pushed_macros: FxHashMap<Word, Vec<u32>>,
    /// Tokens to read before the file, the next one last.
    pending: Vec<Token>,
    spare: Vec<Vec<Token>>,
    depth: u32,
    expanded: usize,
    counter: u32,
}

impl Preprocessor {
    pub fn new(file: &'static SourceFile, config: &Config) -> Preprocessor {
        let mut this = Preprocessor {
            words: Words::new(),
            errors: Vec::new(),
            stopped: false,
            packs: vec![(0, 0)],
            weak: Vec::new(),
            pack_stack: Vec::new(),
            output: Vec::with_capacity(file.text().len() / 8),
            files: Files::new(config, file),
            frame: Frame::new(Lexer::new(file)),
            outer: Vec::new(),
            macros: Vec::new(),
            bodies: Vec::new(),
            pushed_macros: FxHashMap::default(),
            pending: Vec::new(),
            spare: Vec::new(),
            depth: 0,
            expanded: 0,
            counter: 0,
        };
        this.define_special_macros();
        this.check_file(file);
        let line = |option: &MacroOption| match option {
            MacroOption::Undefine(name) => format!("#undef {name}\n"),
            MacroOption::Define(text) => {
                let (name, body) = text.split_once('=').unwrap_or((text, "1"));
                format!("#define {name} {}\n", body.lines().next().unwrap_or(""))
            }
        };
        if !config.macros.is_empty() {
            this.enter_text("<command line>", config.macros.iter().map(line).collect());
        }
        match headers::find("__gallop/predefined.h") {
            Some(lexer) => this.enter(Frame::new(lexer)),
            None => this.stop(Loc::default(), "more than 4 GiB of source in one build"),
        }
        this
    }

    /// Makes `text` the next thing to be read.
    pub fn enter_text(&mut self, path: &str, text: String) {
        match SourceFile::new(path, text.into_bytes()) {
            Ok(file) => self.enter(Frame::new(Lexer::new(file))),
            Err(error) => self.stop(Loc::default(), error.to_string()),
        }
    }

    /// Reads to the end of the input. The last token is `Eof`.
    pub fn run(&mut self) -> Vec<Token> {
        loop {
            let mut token = self.next();
            match token.kind {
                Kind::Ident if token.word == Word::PRAGMA => {
                    self.pragma_operator(token);
                    continue;
                }
                Kind::Ident => token.kind = token.word.keyword().unwrap_or(Kind::Ident),
                Kind::Eof => {
                    self.output.push(token);
                    return std::mem::take(&mut self.output);
                }
                _ => {}
            }
            self.output.push(token);
        }
    }

    /// The next token, with directives obeyed and no macro expanded. An `Eof` stays to be read again.
    #[inline]
    fn raw(&mut self) -> Token {
        while !self.stopped {
            let Some(mut token) = self.pending.pop() else {
                let token = self.frame.lexer.next(&mut self.words);
                match token.kind {
                    Kind::Hash if token.has(LINE_START) => self.directive(),
                    Kind::Eof if self.leave() => {}
                    _ => return token,
                }
                continue;
            };
            match token.kind {
                Kind::EndMacro => {
                    self.macros[token.word.index()].active = false;
                    continue;
                }
                Kind::Ident if self.macros[self.words.macros[token.word.index()] as usize].active => {
                    token.flags |= PAINTED;
                }
                Kind::Eof => self.pending.push(token),
                _ => {}
            }
            return token;
        }
        Token::new(Kind::Eof, Word::NONE, Loc::default())
    }

    #[cold]
    pub fn error(&mut self, loc: Loc, message: impl Into<String>) {
        if self.stopped || self.errors.last().is_some_and(|last| last.pos == loc.pos) {
            return;
        }
        let mut message = message.into();
        if self.errors.len() == limits::ERRORS {
            (message, self.stopped) = ("too many errors".into(), true);
        } else if loc.from != 0 {
            let from = &self.macros[loc.from as usize];
            let name = Name::from_bytes(self.words.text(from.name));
            message += &format!("\n\tin the expansion of macro {name}, defined at {}", from.pos.position());
        }
        self.errors.push(Diagnostic::new(loc.pos, message));
    }

    /// Reports the unit's last error.
    #[cold]
    pub fn stop(&mut self, loc: Loc, message: impl Into<String>) {
        self.error(loc, message);
        self.stopped = true;
    }
}
