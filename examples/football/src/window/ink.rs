//! Colours and text.

use football::Failure;
use macroquad::prelude::*;

pub(super) const NIGHT: Color = Color::from_hex(0x10161a);
pub(super) const SLATE: Color = Color::from_hex(0x1f2930);
pub(super) const GREY: Color = Color::from_hex(0x56656f);
pub(super) const CHALK: Color = Color::from_hex(0xf1f5f2);
pub(super) const AMBER: Color = Color::from_hex(0xffc454);
/// Red's, and Blue's.
pub(super) const TEAMS: [Color; 2] = [Color::from_hex(0xff6f69), Color::from_hex(0x62a8ff)];

/// A font size and a colour.
pub(super) type Style = (u16, Color);
pub(super) const TITLE: Style = (17, CHALK);
pub(super) const NOTE: Style = (14, Color::from_hex(0xb0bec5));

pub(super) struct Ink {
    font: Font,
}

impl Ink {
    pub(super) fn new() -> Result<Self, Failure> {
        Ok(Self { font: load_ttf_font_from_bytes(epaint_default_fonts::UBUNTU_LIGHT)? })
    }

    /// Writes on the baseline through `at`, with this share of the text to its left.
    pub(super) fn write(&self, text: &str, at: Vec2, share: f32, (font_size, color): Style) {
        let font = Some(&self.font);
        let left = at.x - measure_text(text, font, font_size, 1.0).width * share;
        let params = TextParams { font, font_size, color, ..TextParams::default() };
        draw_text_ex(text, left.round(), at.y.round(), params);
    }
}
