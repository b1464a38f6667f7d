//! Draws the real client's screen as SVG, for `docs/images/make`.

use std::{fmt::Write, path::Path};

use super::{pty::Terminal, scene};

const SIZE: (u16, u16) = (120, 30);
/// Of one cell and of the margin, in pixels.
const CELL: (u32, u32) = (9, 18);
const MARGIN: u32 = 14;
const BACKGROUND: &str = "#1b1d25";
const FOREGROUND: &str = "#dcdfe8";
const PALETTE: [&str; 7] = [
    BACKGROUND, "#f2777a", "#99cc99", "#f0c674", "#7aa6f0", "#cc99e0", "#66cccc",
];

#[test]
#[ignore = "makes the README's picture: run docs/images/make"]
fn readme() {
    let scene = scene::stage();
    let mut tui = Terminal::run(&scene.laptop.command(&[]), SIZE.0, SIZE.1);
    tui.sees("Do we ship")
        .sees("Release notes")
        .press("\x1b[ArYes. Put it at the top of the notes")
        .sees("of the notes");
    std::fs::write(
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("client.svg"),
        svg(&tui.screen()),
    )
    .unwrap();
}

fn svg(screen: &vt100::Screen) -> String {
    let width = u32::from(SIZE.0) * CELL.0 + 2 * MARGIN;
    let height = u32::from(SIZE.1) * CELL.1 + 2 * MARGIN;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="DejaVu Sans Mono" font-size="15">
<rect width="100%" height="100%" rx="10" fill="{BACKGROUND}"/>"#
    );
    for (row, col) in (0..SIZE.1).flat_map(|row| (0..SIZE.0).map(move |col| (row, col))) {
        let cell = screen.cell(row, col).unwrap();
        let x = MARGIN + u32::from(col) * CELL.0;
        let y = MARGIN + u32::from(row) * CELL.1;
        let mut ink = match cell.fgcolor() {
            vt100::Color::Idx(index) => PALETTE[usize::from(index)],
            _ => FOREGROUND,
        };
        if cell.inverse() || screen.cursor_position() == (row, col) {
            writeln!(
                svg,
                r#"<rect x="{x}" y="{y}" width="{}" height="{}" fill="{ink}" shape-rendering="crispEdges"/>"#,
                CELL.0, CELL.1
            )
            .unwrap();
            ink = BACKGROUND;
        }
        let text: String = cell
            .contents()
            .trim()
            .chars()
            .map(|c| format!("&#{};", u32::from(c)))
            .collect();
        let weight = if cell.bold() { "bold" } else { "normal" };
        let opacity = if cell.dim() { 0.5 } else { 1.0 };
        if !text.is_empty() {
            writeln!(svg, r#"<text x="{x}" y="{}" fill="{ink}" font-weight="{weight}" opacity="{opacity}">{text}</text>"#, y + 14).unwrap();
        }
    }
    svg + "</svg>"
}
