//! Symbols as bytes. Numbers are varints, and names are indices in a table.
//!
//! Only the same build of gallop reads what it wrote, behind a checksum, so decoding trusts its input.

use crate::Key;
use gallop_base::Name;
use gallop_object::*;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Encoder {
    pub bytes: Vec<u8>,
    pub(crate) names: Vec<Name>,
    indices: FxHashMap<Name, u32>,
}

#[derive(Clone, Copy)]
pub struct Decoder {
    pub bytes: &'static [u8],
    pub(crate) names: &'static [Name],
}

impl Encoder {
    #[inline]
    pub fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    pub fn blob(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }

    pub(crate) fn list<T: Codec>(&mut self, items: &[T]) {
        self.number(items.len() as u64);
        items.iter().for_each(|item| item.put(self));
    }
}

impl Decoder {
    pub fn new(bytes: &'static [u8]) -> Decoder {
        Decoder { bytes, names: &[] }
    }

    #[inline]
    pub fn number(&mut self) -> u64 {
        let (mut value, mut length) = (0, 0);
        loop {
            let byte = self.bytes[length];
            value |= u64::from(byte & 0x7f) << (7 * length);
            length += 1;
            if byte < 0x80 {
                self.bytes = &self.bytes[length..];
                return value;
            }
        }
    }

    #[inline]
    pub fn blob(&mut self) -> &'static [u8] {
        let length = self.number() as usize;
        let blob;
        (blob, self.bytes) = self.bytes.split_at(length);
        blob
    }
}

pub(crate) trait Codec {
    fn put(&self, to: &mut Encoder);
    fn get(from: &mut Decoder) -> Self;
}

/// A type that is stored as its encoding and decoding expressions say.
macro_rules! custom {
    ($($ty:ty: |$this:ident, $to:ident| $put:expr, |$from:ident| $get:expr;)*) => {$(
        impl Codec for $ty {
            #[inline]
            fn put(&self, $to: &mut Encoder) {
                let $this = self;
                $put
            }

            #[inline]
            fn get($from: &mut Decoder) -> Self {
                $get
            }
        }
    )*};
}

/// A struct that is stored field by field. Leaving a field out does not compile.
macro_rules! structs {
    ($($ty:ident { $($field:ident)* })*) => {
        custom! {$($ty: |this, to| { $(this.$field.put(to);)* }, |from| $ty { $($field: Codec::get(from)),* };)*}
    };
}

/// An enum that is stored as a tag and its fields.
macro_rules! enums {
    ($($ty:ident { $($tag:literal $variant:ident { $($field:tt: $binding:ident),* })* })*) => {
        custom! {$($ty: |this, to| match this {
            $($ty::$variant { $($field: $binding),* } => {
                to.number($tag);
                $($binding.put(to);)*
            })*
        }, |from| match from.number() {
            $($tag => $ty::$variant { $($field: Codec::get(from)),* },)*
            tag => unreachable!("no {} has the tag {tag}", stringify!($ty)),
        };)*}
    };
}

custom! {
    bool: |this, to| to.number((*this).into()), |from| from.number() != 0;
    u32: |this, to| to.number((*this).into()), |from| from.number() as u32;
    u64: |this, to| to.number(*this), |from| from.number();
    i32: |this, to| i64::from(*this).put(to), |from| i64::get(from) as i32;
    i64: |this, to| to.number((this << 1 ^ this >> 63) as u64), |from| {
        let folded = from.number();
        (folded >> 1) as i64 ^ -((folded & 1) as i64)
    };
    Bytes: |this, to| to.blob(this), |from| from.blob().into();
    Key: |this, to| to.blob(&this.0), |from| Key(from.blob().try_into().expect("a key was written"));
    PointerMask: |this, to| to.blob(this.as_bytes()), |from| PointerMask::from_bytes(from.blob());
    Box<FuncInfo>: |this, to| (**this).put(to), |from| Box::new(Codec::get(from));
    Sym: |this, to| {
        this.name().put(to);
        this.class().put(to);
    }, |from| Sym::new(Codec::get(from), Codec::get(from));
    Name: |this, to| {
        let next = to.names.len() as u32;
        let index = *to.indices.entry(*this).or_insert(next);
        to.names.extend((index == next).then_some(*this));
        index.put(to);
    }, |from| from.names[from.number() as usize];
    Contents: |this, to| match this {
        Contents::Bytes(bytes) => bytes.put(to),
        Contents::File(path) => unreachable!("embedded files such as {path:?} are read at every link"),
    }, |from| Contents::Bytes(Codec::get(from));
}

structs! {
    Symbol { sym section align size contents relocs pointers facts func }
    Reloc { offset kind target addend }
    StackObject { offset size pointers }
    InlinedCall { name wrapper start_line parent_pc }
    FuncInfo {
        args_size start_line deferreturn open_defers wrapper top_frame writes_sp assembly nosplit frame_size calls_indirectly sp_delta
        file files line unsafe_point stack_map_index inline_index panic_bounds args_maps locals_maps stack_objects inlined
        arg_info live_args live_args_index
    }
}

enums! {
    Class { 0 Plain {} 1 Internal {} 2 Bytes {} 3 Words {} }
    Section { 0 Text {} 1 ReadOnly {} 2 Type {} 3 Itab {} 4 Data {} }
    RelocKind {
        0 Addr {} 1 Addr32 {} 2 PcRel {} 3 Call {} 4 TypeOff {} 5 WeakTypeOff {} 6 MethodOff {} 7 MethodAddr {} 8 Keep {}
    }
    Fact {
        0 UsedInInterface { 0: ty }
        1 CallsMethod { name: name, signature: signature }
        2 ReflectsMethod { 0: name }
        3 ReflectsAllMethods {}
        4 Method { name: name, exported: exported, signature: signature, interface_entry: indirect, direct_entry: direct }
        5 TypeLink { 0: string }
        6 MayRepeat {}
    }
}

impl<T: Codec> Codec for Vec<T> {
    fn put(&self, to: &mut Encoder) {
        to.list(self);
    }

    fn get(from: &mut Decoder) -> Self {
        (0..from.number() as usize).map(|_| T::get(from)).collect()
    }
}

impl<T: Codec> Codec for Option<T> {
    fn put(&self, to: &mut Encoder) {
        to.list(self.as_slice());
    }

    fn get(from: &mut Decoder) -> Self {
        bool::get(from).then(|| T::get(from))
    }
}
