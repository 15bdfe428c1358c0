//! Statements. They are appended to one stack, from which each finished list moves to the unit in one piece.

use super::attribute::Attributes;
use super::function::Exit;
use super::*;

pub struct Switch {
    ty: Type,
    cases: Vec<(Case, Loc)>,
    default: Option<LabelId>,
    array: Option<usize>,
}

impl Checker {
    pub(super) fn emit(&mut self, kind: StmtKind, loc: Loc) {
        self.open.push(Stmt { kind, pos: loc.pos });
    }

    pub(super) fn close_list(&mut self, start: usize) -> List<Stmt> {
        self.unit.stmts.add(self.open.drain(start..))
    }

    /// Reads braces and what is in them, in the current scope. Says whether they end in an expression statement.
    pub(super) fn block_items(&mut self) -> Parsed<bool> {
        self.expect(Kind::LBrace)?;
        let mut has_value = false;
        while !matches!(self.kind(), Kind::RBrace | Kind::Eof) {
            self.recovering(|this| {
                has_value = false;
                this.labels()?;
                has_value = this.kind() != Kind::RBrace && this.block_item()?;
                Ok(())
            });
        }
        self.expect(Kind::RBrace).map(|()| has_value)
    }

    fn at_declaration(&self) -> bool {
        let mut at = self.at;
        while self.tokens[at].kind == Kind::Extension {
            at += 1;
        }
        self.starts_type(self.tokens[at]) || self.kind() == Kind::StaticAssert || self.at_unknown_type()
    }

    fn block_item(&mut self) -> Parsed<bool> {
        if self.open_expressions == 0 {
            self.operators = 0;
        }
        if self.eat(Kind::Label) {
            loop {
                let (name, label) = (self.identifier()?, self.body().new_label());
                self.scopes.bind(Space::Label, name.word, Entity::Label(label));
                if !self.eat(Kind::Comma) {
                    return self.expect(Kind::Semi).map(|()| false);
                }
            }
        }
        if self.at_declaration() { self.declaration().map(|()| false) } else { self.nested(Self::statement) }
    }

    /// The body of an `if`, a loop or a `switch`.
    fn substatement(&mut self) -> Parsed<()> {
        self.labels()?;
        self.attributes(&mut Attributes::default())?;
        self.scoped(|this| this.nested(Self::statement)).map(drop)
    }

    fn branch(&mut self) -> Parsed<List<Stmt>> {
        let start = self.open.len();
        self.substatement()?;
        Ok(self.close_list(start))
    }

    fn labels(&mut self) -> Parsed<()> {
        // Cases in a row share a target, so that lowering can join their ranges.
        let mut shared = None;
        loop {
            let token = self.token();
            match token.kind {
                Kind::Ident if self.ahead(1).kind == Kind::Colon && self.ahead(2).kind != Kind::Colon => {
                    self.at += 2;
                    let (label, body) = (self.label(token), self.body());
                    body.labels[label].array = body.array;
                    if std::mem::replace(&mut body.labels[label].defined, true) {
                        self.error(token.loc, format!("label '{}' is already defined", self.show(token)));
                    }
                    self.emit(StmtKind::Label(label), token.loc);
                    self.attributes(&mut Attributes::default())?;
                }
                Kind::Case | Kind::Default => {
                    let label = *shared.get_or_insert_with(|| {
                        let label = self.body().new_label();
                        self.emit(StmtKind::Label(label), token.loc);
                        label
                    });
                    self.case_label(label)?;
                }
                _ => return Ok(()),
            }
        }
    }

    fn case_label(&mut self, label: LabelId) -> Parsed<()> {
        let (keyword, mut range) = (self.advance(), None);
        if keyword.kind == Kind::Case {
            let low = self.integer_constant()?;
            range = low.zip(if self.eat(Kind::Ellipsis) { self.integer_constant()? } else { low });
        }
        self.expect(Kind::Colon)?;
        let body = self.body.as_mut().expect("a function is being read");
        let complaint = match &mut body.switch {
            None => "this label is not in a switch",
            Some(switch) if switch.array != body.array => "the switch jumps into the scope of a variable-length array",
            Some(switch) if keyword.kind == Kind::Default => match switch.default.replace(label) {
                Some(_) => "the switch already has a default",
                None => return Ok(()),
            },
            Some(switch) => {
                if let Some((low, high)) = range {
                    let [low, high] = [low, high].map(|end| Integer(self.types.wrap(switch.ty, end)));
                    switch.cases.push((Case { low, high, label }, keyword.loc));
                }
                return Ok(());
            }
        };
        self.error(keyword.loc, complaint);
        Ok(())
    }

    /// After any labels. Says whether it is an expression statement.
    fn statement(&mut self) -> Parsed<bool> {
        let Token { kind, loc, .. } = self.token();
        if self.open_expressions == 0 {
            self.operators = 0;
        }
        match kind {
            Kind::LBrace => drop(self.scoped(Self::block_items)?),
            Kind::Semi => self.at += 1,
            Kind::If => self.scoped(Self::if_statement)?,
            Kind::While | Kind::Do | Kind::For => self.scoped(Self::loop_statement)?,
            Kind::Switch => self.scoped(Self::switch_statement)?,
            Kind::Asm => return self.refuse(loc, "inline assembly is not supported"),
            Kind::Goto | Kind::Break | Kind::Continue | Kind::Return => {
                self.advance();
                let jump = match kind {
                    Kind::Goto => self.goto()?,
                    Kind::Return => self.return_value()?,
                    _ => self.exit(kind, loc)?,
                };
                self.emit(jump, loc);
                self.expect(Kind::Semi)?;
            }
            _ => {
                let value = self.evaluated()?;
                self.emit(StmtKind::Eval(value), loc);
                return self.expect(Kind::Semi).map(|()| true);
            }
        }
        Ok(false)
    }

    fn evaluated(&mut self) -> Parsed<ExprId> {
        self.expression().map(|it| self.value(it))
    }

    fn condition(&mut self) -> Parsed<ExprId> {
        self.expression().map(|it| self.truth(it))
    }

    fn if_statement(&mut self) -> Parsed<()> {
        let loc = self.advance().loc;
        let (condition, yes) = (self.parenthesized(Self::condition)?, self.branch()?);
        let no = if self.eat(Kind::Else) { self.branch()? } else { List::EMPTY };
        self.emit(StmtKind::If(condition, yes, no), loc);
        Ok(())
    }

    fn loop_statement(&mut self) -> Parsed<()> {
        let Token { kind, loc, .. } = self.advance();
        let (mut condition, mut step) = (None, None);
        if kind == Kind::While {
            condition = Some(self.parenthesized(Self::condition)?);
        } else if kind == Kind::For {
            self.expect(Kind::LParen)?;
            if self.at_declaration() {
                self.declaration()?;
            } else if !self.eat(Kind::Semi) {
                let first = self.evaluated()?;
                self.emit(StmtKind::Eval(first), loc);
                self.expect(Kind::Semi)?;
            }
            condition = if self.kind() == Kind::Semi { None } else { Some(self.condition()?) };
            self.expect(Kind::Semi)?;
            step = if self.kind() == Kind::RParen { None } else { Some(self.evaluated()?) };
            self.expect(Kind::RParen)?;
        }
        let (start, body) = (self.open.len(), self.body());
        let outer = (body.on_break.replace(Exit(None)), body.on_continue.replace(Exit(None)));
        let read = self.substatement();
        let end = std::mem::replace(&mut self.body().on_break, outer.0);
        let next = std::mem::replace(&mut self.body().on_continue, outer.1);
        read?;
        self.place_exit(next, loc);
        if let Some(step) = step {
            self.emit(StmtKind::Eval(step), self.loc(step));
        }
        let body = self.close_list(start);
        if kind == Kind::Do {
            self.expect(Kind::While)?;
            condition = Some(self.parenthesized(Self::condition)?);
            self.expect(Kind::Semi)?;
        }
        self.here = loc;
        let condition = condition.unwrap_or_else(|| self.int(1, Type::BOOL));
        self.emit(StmtKind::Loop { condition, test_first: kind != Kind::Do, body }, loc);
        self.place_exit(end, loc);
        Ok(())
    }

    fn place_exit(&mut self, exit: Option<Exit>, loc: Loc) {
        if let Some(Exit(Some(label))) = exit {
            self.emit(StmtKind::Label(label), loc);
        }
    }

    fn exit(&mut self, keyword: Kind, loc: Loc) -> Parsed<StmtKind> {
        let body = self.body();
        match if keyword == Kind::Break { &mut body.on_break } else { &mut body.on_continue } {
            Some(Exit(label)) => Ok(StmtKind::Goto(*label.get_or_insert_with(|| body.labels.push(Default::default())))),
            None if keyword == Kind::Break => self.refuse(loc, "'break' is not in a loop or switch"),
            None => self.refuse(loc, "'continue' is not in a loop"),
        }
    }

    fn switch_statement(&mut self) -> Parsed<()> {
        let loc = self.advance().loc;
        let value = self.parenthesized(Self::evaluated)?;
        let mut value = self.promote(value);
        if !self.types.is_integer(self.ty(value)) {
            self.here = self.loc(value);
            value = self.invalid(&[value], "a switch needs an integer, not {}");
        }
        let (ty, index, body) = (self.ty(value), self.open.len(), self.body());
        let end = body.new_label();
        let switch = Switch { ty, cases: Vec::new(), default: None, array: body.array };
        let outer = (body.on_break.replace(Exit(Some(end))), body.switch.replace(switch));
        self.emit(StmtKind::Goto(end), loc);
        let read = self.substatement();
        self.body().on_break = outer.0;
        let Switch { mut cases, default, .. } =
            std::mem::replace(&mut self.body().switch, outer.1).expect("a switch is open");
        read?;
        let flip = if self.types.is_signed(ty) { 0 } else { i128::MIN };
        let order = |value: Integer| value.get() ^ flip;
        cases.retain(|(case, _)| order(case.low) <= order(case.high));
        cases.sort_by_key(|(case, _)| order(case.low));
        for pair in cases.windows(2).filter(|pair| order(pair[1].0.low) <= order(pair[0].0.high)) {
            let (value, other) = (pair[1].0.low.get(), pair[0].1.pos.position());
            self.error(pair[1].1, format!("duplicate case {value}\n\t{other}: other case"));
        }
        let cases = self.unit.cases.add(cases.into_iter().map(|case| case.0));
        self.open[index].kind = StmtKind::Switch { value, cases, default: default.unwrap_or(end) };
        self.emit(StmtKind::Label(end), loc);
        Ok(())
    }

    fn goto(&mut self) -> Parsed<StmtKind> {
        if self.eat(Kind::Star) {
            let target = self.expression()?;
            return Ok(StmtKind::ComputedGoto(self.assigned(target, Type::VOID_POINTER, "goto")));
        }
        let (at, name) = (self.at, self.identifier()?);
        let label = self.label(name);
        self.body().gotos.push((at, label));
        Ok(StmtKind::Goto(label))
    }

    fn return_value(&mut self) -> Parsed<StmtKind> {
        if self.kind() == Kind::Semi {
            return Ok(StmtKind::Return(None));
        }
        let value = self.evaluated()?;
        match self.body().result {
            Some(result) if result != Type::VOID => Ok(StmtKind::Return(Some(self.assigned(value, result, "return")))),
            _ => {
                self.emit(StmtKind::Eval(value), self.loc(value));
                Ok(StmtKind::Return(None))
            }
        }
    }

    /// At the brace of `({ ... })`.
    pub(super) fn statement_expression(&mut self) -> Parsed<ExprId> {
        let loc = self.token().loc;
        if self.body.is_none() {
            return self.refuse(loc, "a statement expression is allowed only in a function");
        }
        let start = self.open.len();
        let (switch, was_static) = (self.body().switch.take(), std::mem::take(&mut self.in_static_initializer));
        let has_value = self.scoped(Self::block_items);
        (self.body().switch, self.in_static_initializer) = (switch, was_static);
        self.here = loc;
        let last = if has_value? { self.open.pop().map(|last| last.kind) } else { None };
        let value = if let Some(StmtKind::Eval(value)) = last { value } else { self.int(0, Type::VOID) };
        let stmts = self.close_list(start);
        Ok(self.node(ExprKind::Block(stmts, value), self.ty(value)))
    }
}
