//! Directives and pragmas. A group that a condition leaves out is skipped by lines, without making tokens.

use super::Preprocessor;
use super::expand::{Form, Macro};
use super::include::Conditional;
use crate::literal::{self, Number};
use crate::token::*;
use gallop_base::Name;
use rustc_hash::FxHashMap;

impl Preprocessor {
    /// After a `#` that starts a line.
    pub(super) fn directive(&mut self) {
        let Some(name) = self.next_in_line() else { return };
        match self.words.spelling(name) {
            b"define" => {
                let start = self.bodies.len();
                if let Err((loc, message)) = self.define(name) {
                    self.bodies.truncate(start);
                    self.error(loc, message);
                }
            }
            b"undef" => {
                if let Some(name) = self.macro_name(name) {
                    self.words.macros[name.word.index()] = 0;
                }
            }
            b"if" | b"ifdef" | b"ifndef" => {
                self.frame.conditionals.push(Conditional { loc: name.loc, taken: false, has_else: false });
                self.select_group(name);
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" => self.select_group(name),
            b"include" | b"import" => return self.include(name, false),
            b"include_next" => return self.include(name, true),
            b"line" => self.line_directive(name, None),
            _ if name.kind == Kind::Number => self.line_directive(name, Some(name)),
            b"error" => {
                let line = self.rest_of_line();
                self.error(name.loc, format!("#error {}", self.words.join(&line).trim_end()));
            }
            b"pragma" => {
                let line = self.rest_of_line();
                self.pragma(&line);
            }
            b"warning" | b"ident" | b"sccs" => {}
            _ => self.error(name.loc, format!("unknown directive #{}", self.words.show(name))),
        }
        self.frame.lexer.skip_line();
    }

    fn next_in_line(&mut self) -> Option<Token> {
        self.frame.lexer.next_in_line(&mut self.words)
    }

    pub(super) fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::from_fn(|| self.next_in_line()).collect()
    }

    fn macro_name(&mut self, directive: Token) -> Option<Token> {
        let name =
            self.next_in_line().filter(|name| name.kind == Kind::Ident && self.words.text(name.word) != b"defined");
        if name.is_none() {
            self.error(directive.loc, format!("#{} needs the name of a macro", self.words.show(directive)));
        }
        name
    }

    /// Goes from a conditional directive to the first group that is to be read, or past the `#endif`.
    fn select_group(&mut self, mut directive: Token) {
        loop {
            let text = self.words.text(directive.word);
            let Some(open) = self.frame.conditionals.last_mut() else {
                return self.error(directive.loc, format!("#{} without #if", self.words.show(directive)));
            };
            let Conditional { taken, has_else, loc } = *open;
            open.has_else |= text == b"else";
            if !text.starts_with(b"if") {
                self.frame.end_group(loc, text == b"endif");
            }
            if text == b"endif" {
                self.frame.conditionals.pop();
                return;
            } else if has_else {
                self.error(directive.loc, format!("#{} after #else", self.words.show(directive)));
            } else if !taken && (text == b"else" || self.holds(directive)) {
                self.frame.conditionals.last_mut().expect("a conditional is open").taken = true;
                return;
            }
            match self.skip_group() {
                Some(next) => directive = next,
                None => return,
            }
        }
    }

    fn holds(&mut self, directive: Token) -> bool {
        let text = self.words.text(directive.word);
        if !text.ends_with(b"def") {
            return self.condition(directive);
        }
        let name = self.macro_name(directive);
        name.is_some_and(|name| (self.words.macros[name.word.index()] == 0) == text.ends_with(b"ndef"))
    }

    /// Gives the name of the directive that ends the group, unless the file ends first.
    fn skip_group(&mut self) -> Option<Token> {
        let mut depth = 0;
        while self.frame.lexer.skip_to_directive(&mut self.words) {
            let Some(name) = self.next_in_line() else { continue };
            match self.words.text(name.word) {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" if depth == 0 => return Some(name),
                b"endif" => depth -= 1,
                _ => {}
            }
        }
        None
    }

    fn define(&mut self, directive: Token) -> Result<(), (Loc, &'static str)> {
        let Some(name) = self.macro_name(directive) else { return Ok(()) };
        let (mut params, mut form) = (FxHashMap::default(), Form::Object);
        let mut next = self.next_in_line();
        if let Some(paren) = next.filter(|token| token.kind == Kind::LParen && !token.has(SPACE)) {
            let variadic = self.macro_params(paren, &mut params)?;
            form = Form::Function { params: params.len() as u32, variadic };
            next = self.next_in_line();
        }
        let start = self.bodies.len();
        while let Some(mut token) = next {
            next = self.next_in_line();
            let param = |token: Token| params.get(&token.word).copied();
            if token.kind == Kind::HashHash {
                let left = self.bodies[start..].last_mut().filter(|_| next.is_some());
                left.ok_or((token.loc, "'##' cannot be at either end of a macro"))?.flags |= PASTE;
                continue;
            } else if token.kind == Kind::Hash && form != Form::Object {
                let word =
                    next.and_then(param).ok_or((token.loc, "'#' is not followed by a parameter of the macro"))?;
                token = Token { kind: Kind::Param, flags: token.flags | STRINGIZE, word, ..token };
                next = self.next_in_line();
            } else if let Some(word) = param(token) {
                token = Token { kind: Kind::Param, word, ..token };
            }
            self.bodies.push(token);
        }
        self.add_macro(Macro {
            name: name.word,
            pos: name.loc.pos,
            form,
            body: start..self.bodies.len(),
            active: false,
        });
        Ok(())
    }

    /// Numbers the parameters, and says whether the last is variadic.
    fn macro_params(&mut self, paren: Token, params: &mut FxHashMap<Word, Word>) -> Result<bool, (Loc, &'static str)> {
        let unclosed = (paren.loc, "missing ')' after the parameters of the macro");
        loop {
            let token = self.next_in_line().ok_or(unclosed)?;
            let name = match token.kind {
                Kind::RParen if params.is_empty() => return Ok(false),
                Kind::Ident => token.word,
                Kind::Ellipsis => self.words.intern(b"__VA_ARGS__"),
                _ => return Err((token.loc, "expected the name of a parameter")),
            };
            if params.insert(name, Word(params.len() as u32)).is_some() {
                return Err((token.loc, "duplicate parameter of the macro"));
            }
            let mut after = if token.kind == Kind::Ellipsis { token } else { self.next_in_line().ok_or(unclosed)? };
            let variadic = after.kind == Kind::Ellipsis;
            if variadic {
                after = self.next_in_line().ok_or(unclosed)?;
            }
            match after.kind {
                Kind::RParen => return Ok(variadic),
                Kind::Comma if !variadic => {}
                _ => return Err(unclosed),
            }
        }
    }

    /// `#line 1 "file"`, or `# 1 "file"`, whose number has been read.
    fn line_directive(&mut self, directive: Token, number: Option<Token>) {
        let (line, mut tokens) = (self.rest_of_line(), Vec::from_iter(number));
        self.expand_all(&line, directive.loc, &mut tokens);
        let number = tokens.first().and_then(|&token| self.words.show(token).parse::<i32>().ok());
        let path = tokens.get(1).map_or(Some(self.frame.path), |&token| {
            self.string_value(token).map(|bytes| Name::new(&String::from_utf8_lossy(&bytes)))
        });
        match number.zip(path) {
            Some((number, path)) => self.frame.renumber(number as u32, path),
            None => self.error(directive.loc, "#line needs a line number, and then a file name or nothing"),
        }
    }

    fn string_value(&self, token: Token) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        (token.kind == Kind::String && literal::decode(self.words.text(token.word), 1, &mut bytes).is_ok())
            .then_some(bytes)
    }

    /// After `_Pragma`.
    pub(super) fn pragma_operator(&mut self, name: Token) {
        let [open, operand, close] = [self.next(), self.next(), self.next()];
        let text = self.string_value(operand).filter(|_| (open.kind, close.kind) == (Kind::LParen, Kind::RParen));
        let Some(text) = text else { return self.error(name.loc, "_Pragma takes a string literal in parentheses") };
        let (mut rest, mut tokens) = (Name::from_bytes(&text).as_bytes().trim_ascii(), Vec::new());
        while !rest.is_empty() {
            let (kind, word, length) = crate::lexer::scan(rest, &mut self.words);
            tokens.push(Token::new(kind, word, name.loc));
            rest = rest[length..].trim_ascii();
        }
        self.pragma(&tokens);
    }

    /// Pragmas that are not known mean nothing.
    fn pragma(&mut self, tokens: &[Token]) {
        let Some((name, rest)) = tokens.split_first() else { return };
        match (self.words.text(name.word), rest) {
            (b"once", _) => self.files.include_once(self.frame.lexer.file),
            (b"pack", _) => self.pragma_pack(rest),
            (b"weak", [symbol]) => self.weak.push(symbol.word),
            (b"weak", _) => self.error(name.loc, "only the form '#pragma weak name' is supported"),
            (b"scalar_storage_order", _) => self.error(name.loc, "#pragma scalar_storage_order is not supported"),
            (action @ (b"push_macro" | b"pop_macro"), &[_, operand, _]) => {
                let Some(text) = self.string_value(operand) else { return };
                let word = self.words.intern_copy(&text);
                let (stack, current) =
                    (self.pushed_macros.entry(word).or_default(), &mut self.words.macros[word.index()]);
                if action == b"push_macro" { stack.push(*current) } else { *current = stack.pop().unwrap_or(*current) }
            }
            _ => {}
        }
    }

    fn pragma_pack(&mut self, tokens: &[Token]) {
        let current = self.packs.last().map_or(0, |pack| pack.1);
        let mut value = 0;
        for &token in tokens {
            match self.words.text(token.word) {
                b"" => {}
                b"push" => {
                    self.pack_stack.push(current);
                    value = current;
                }
                b"pop" => value = self.pack_stack.pop().unwrap_or(current),
                text => match literal::number(text) {
                    Ok(Number::Int(bytes @ (0 | 1 | 2 | 4 | 8 | 16), _)) => value = bytes as u32,
                    _ => return self.error(token.loc, "#pragma pack takes push, pop, 1, 2, 4, 8 or 16"),
                },
            }
        }
        self.packs.push((self.output.len(), value));
    }
}
