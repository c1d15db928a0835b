//! Packing of typed fields into bits.

/// 64 bytes of DMA memory as little-endian words: the unit of every ring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Line(pub [u64; 8]);

impl Line {
    /// Its size in memory.
    pub const BYTES: usize = 64;

    /// The field of at most 64 bits that starts at bit `at`.
    #[inline(always)]
    pub fn get(&self, at: usize, bits: usize) -> u64 {
        let (word, shift) = (at / 64, at % 64);
        let high = if shift + bits > 64 { self.0[word + 1] << (64 - shift) } else { 0 };
        (self.0[word] >> shift | high) & ones(bits)
    }

    /// Fills a field of at most 64 bits that is still zero. Higher bits of `value` are cut off.
    #[inline(always)]
    pub fn put(&mut self, at: usize, bits: usize, value: u64) {
        let (word, shift, value) = (at / 64, at % 64, value & ones(bits));
        self.0[word] |= value << shift;
        if shift + bits > 64 {
            self.0[word + 1] |= value >> (64 - shift);
        }
    }

    /// At most 64 bytes, read as one big-endian number.
    #[inline(always)]
    pub(crate) fn from_big_endian(bytes: &[u8]) -> Self {
        let mut padded = [0; Self::BYTES];
        padded[Self::BYTES - bytes.len()..].copy_from_slice(bytes);
        let words = padded.as_chunks().0;
        Self(std::array::from_fn(|word| u64::from_be_bytes(words[7 - word])))
    }

    /// The inverse of [`Self::from_big_endian`].
    #[inline(always)]
    pub(crate) fn write_big_endian(&self, bytes: &mut [u8]) {
        let words: [_; 8] = std::array::from_fn(|word| self.0[7 - word].to_be_bytes());
        bytes.copy_from_slice(&words.as_flattened()[Self::BYTES - bytes.len()..]);
    }
}

/// A mask of the lowest 1 to 64 bits.
#[inline(always)]
pub const fn ones(bits: usize) -> u64 {
    u64::MAX >> (64 - bits)
}

/// A value that can be a field of a layout.
pub trait Field: Copy {
    /// Its width, unless the layout gives another.
    const BITS: usize;
    /// Writes it to a field that is still zero.
    fn put(self, line: &mut Line, at: usize, bits: usize);
    /// Reads it. Any bits give some value.
    fn get(line: &Line, at: usize, bits: usize) -> Self;
}

/// A field of a layout, or a variant of an enumeration, as the manual shows it.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Its name in the source.
    pub name: &'static str,
    /// A field's type; empty for a variant.
    pub kind: &'static str,
    /// A field's width; zero for a variant.
    pub bits: usize,
    /// The lines of its doc comment.
    pub doc: &'static [&'static str],
}

/// A structure packed with its first field lowest, or an enumeration numbered from zero.
pub trait Layout: Field {
    /// Its name in the source.
    const NAME: &str;
    /// The lines of its doc comment.
    const DOC: &[&str];
    /// Its fields or variants, in order.
    const MEMBERS: &[Member];

    /// Packs it at bit 0.
    #[inline(always)]
    fn pack(self) -> Line {
        let mut line = Line::default();
        self.put(&mut line, 0, Self::BITS);
        line
    }

    /// Unpacks it from bit 0.
    #[inline(always)]
    fn unpack(line: &Line) -> Self {
        Self::get(line, 0, Self::BITS)
    }

    /// Packs it as the value of a register.
    fn to_word(self) -> u64 {
        const { assert!(Self::BITS <= 64) };
        self.pack().0[0]
    }

    /// Unpacks the value of a register.
    fn from_word(word: u64) -> Self {
        const { assert!(Self::BITS <= 64) };
        Self::unpack(&Line([word, 0, 0, 0, 0, 0, 0, 0]))
    }
}

macro_rules! scalar_field {
    ($($name:ty: $bits:expr, $to_word:expr, $from_word:expr;)*) => {$(
        impl $crate::layout::Field for $name {
            const BITS: usize = $bits;
            #[inline(always)]
            fn put(self, line: &mut $crate::Line, at: usize, bits: usize) {
                line.put(at, bits, $to_word(self));
            }
            #[inline(always)]
            fn get(line: &$crate::Line, at: usize, bits: usize) -> Self {
                $from_word(line.get(at, bits))
            }
        }
    )*};
}
pub(crate) use scalar_field;

scalar_field! {
    bool: 1, u64::from, |word| word != 0;
    u8: 8, u64::from, |word| word as u8;
    u16: 16, u64::from, |word| word as u16;
    u32: 32, u64::from, |word| word as u32;
    u64: 64, u64::from, u64::from;
}

/// Emits the host's type for one layout. A `header` is big-endian, with its first field first.
macro_rules! host_type {
    (@bits $kind:ty) => { <$kind as $crate::layout::Field>::BITS };
    (@bits $kind:ty, $bits:literal) => { $bits };
    ($(#[doc = $doc:literal])* enum $name:ident {
        $($(#[doc = $variant_doc:literal])* $variant:ident,)*
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[doc = $variant_doc])* $variant,)* }

        impl $name {
            /// Every variant, by its number. Any other number reads as the first.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        $crate::layout::scalar_field! {
            $name: Self::ALL.len().next_power_of_two().ilog2() as usize,
            |variant| variant as u64,
            |word| Self::ALL.get(word as usize).copied().unwrap_or_default();
        }

        impl $crate::Layout for $name {
            const NAME: &str = stringify!($name);
            const DOC: &[&str] = &[$($doc),*];
            const MEMBERS: &[$crate::layout::Member] = &[$($crate::layout::Member {
                name: stringify!($variant), kind: "", bits: 0, doc: &[$($variant_doc),*],
            }),*];
        }
    };
    ($(#[doc = $doc:literal])* struct $name:ident {
        $($(#[doc = $field_doc:literal])* $field:ident: $kind:ty $(= $bits:literal)?,)*
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name { $($(#[doc = $field_doc])* pub $field: $kind,)* }

        #[allow(unused_assignments, reason = "nothing follows the last field")]
        impl $crate::layout::Field for $name {
            const BITS: usize = 0 $(+ host_type!(@bits $kind $(, $bits)?))*;
            #[inline(always)]
            fn put(self, line: &mut $crate::Line, mut at: usize, _: usize) {
                $(
                    let bits = host_type!(@bits $kind $(, $bits)?);
                    $crate::layout::Field::put(self.$field, line, at, bits);
                    at += bits;
                )*
            }
            #[inline(always)]
            fn get(line: &$crate::Line, mut at: usize, _: usize) -> Self {
                $(
                    let bits = host_type!(@bits $kind $(, $bits)?);
                    let $field = $crate::layout::Field::get(line, at, bits);
                    at += bits;
                )*
                Self { $($field),* }
            }
        }

        impl $crate::Layout for $name {
            const NAME: &str = stringify!($name);
            const DOC: &[&str] = &[$($doc),*];
            const MEMBERS: &[$crate::layout::Member] = &[$($crate::layout::Member {
                name: stringify!($field),
                kind: stringify!($kind),
                bits: host_type!(@bits $kind $(, $bits)?),
                doc: &[$($field_doc),*],
            }),*];
        }
    };
    ($(#[doc = $doc:literal])* header $name:ident {
        $($(#[doc = $field_doc:literal])* $field:ident: $kind:ty $(= $bits:literal)?,)*
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the protocol's standard names the fields")]
        pub struct $name { $($(#[doc = $field_doc])* pub $field: $kind,)* }

        impl $name {
            /// Its size on the wire.
            pub const BYTES: usize = (0 $(+ host_type!(@bits $kind $(, $bits)?))*) / 8;

            /// Reads it from the start of `bytes`, if they hold it.
            #[inline(always)]
            pub fn read(bytes: &[u8]) -> Option<Self> {
                let line = $crate::Line::from_big_endian(bytes.get(..Self::BYTES)?);
                let mut at = 8 * Self::BYTES;
                $(
                    let bits = host_type!(@bits $kind $(, $bits)?);
                    at -= bits;
                    let $field = $crate::layout::Field::get(&line, at, bits);
                )*
                Some(Self { $($field),* })
            }

            /// Its bytes on the wire.
            #[inline(always)]
            pub fn to_bytes(self) -> [u8; Self::BYTES] {
                let (mut line, mut at) = ($crate::Line::default(), 8 * Self::BYTES);
                $(
                    let bits = host_type!(@bits $kind $(, $bits)?);
                    at -= bits;
                    $crate::layout::Field::put(self.$field, &mut line, at, bits);
                )*
                let mut bytes = [0; Self::BYTES];
                line.write_big_endian(&mut bytes);
                bytes
            }
        }
    };
}
pub(crate) use host_type;

/// The width of a structure's field. A name that it lacks stops the build or panics.
pub const fn width_of<L: Layout>(field: &str) -> usize {
    let mut index = 0;
    // A const fn cannot compare strings with `==`.
    while !L::MEMBERS[index].name.eq_ignore_ascii_case(field) {
        index += 1;
    }
    L::MEMBERS[index].bits
}
