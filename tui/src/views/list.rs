//! A table with one row picked, above what there is to say about that row.

use ratatui::{
    layout::{Constraint, Layout, Rect},
    style::Color,
};

use super::canvas::{Canvas, take_bottom, take_top};
use crate::{
    keys::Action,
    state::{Tab, UiState},
    styling::{DIM, PICKED, Row, prose, row},
};

pub struct List<'a, T, const N: usize> {
    pub items: &'a [T],
    pub columns: [(&'static str, Constraint); N],
    /// What to say if there are no items.
    pub empty: &'a str,
    /// About the picked one, or about them all.
    pub detail: Vec<Row>,
}

impl<T, const N: usize> List<'_, T, N> {
    /// `cells` is asked only about the items that are on screen.
    pub fn draw(
        self,
        ui: &UiState,
        canvas: &mut Canvas,
        mut area: Rect,
        cells: impl Fn(&T, &mut Canvas) -> [Row; N],
    ) {
        draw_detail(self.detail, canvas, &mut area);
        if self.items.is_empty() {
            let is_fetched = ui.overview.about == ui.room && ui.overview.tab == Some(ui.tab);
            let text = if is_fetched { self.empty } else { "" };
            return canvas.rows(area, prose(text, DIM, area.width.into()));
        }
        let layout = Layout::horizontal(self.columns.map(|(_, width)| width)).spacing(2);
        let columns: [Rect; N] = layout.areas(Rect {
            y: 0,
            height: 1,
            ..area
        });
        let headings = self.columns.map(|(heading, _)| row(heading, DIM));
        draw_cells(canvas, take_top(&mut area, 1), columns, headings);
        if self.items.len() > area.height.into() {
            let position = format!("{} of {}", ui.picked + 1, self.items.len());
            canvas.rows(take_bottom(&mut area, 1), [row(position, DIM)]);
        }
        let height = usize::from(area.height).max(1);
        let top = ui
            .top
            .clamp((ui.picked + 1).saturating_sub(height), ui.picked);
        canvas.drawn.top = top;
        canvas.drawn.page = height;
        let is_typing = ui.tab == Tab::Search && ui.searching;
        for (place, (index, item)) in area.rows().zip(self.items.iter().enumerate().skip(top)) {
            let cells = cells(item, canvas);
            draw_cells(canvas, place, columns, cells);
            canvas.target(place, Action::Pick(index));
            if index == ui.picked && !is_typing {
                canvas
                    .buffer
                    .set_style(place, PICKED.not_dim().fg(Color::Reset));
            }
        }
    }
}

/// Takes its place from the foot of `area`.
fn draw_detail(detail: Vec<Row>, canvas: &mut Canvas, area: &mut Rect) {
    if detail.is_empty() {
        return;
    }
    let height = (detail.len() + 1).min(usize::from(area.height) * 3 / 5);
    let mut place = take_bottom(area, height);
    canvas.rule(take_top(&mut place, 1), Row::default());
    canvas.rows(place, detail);
}

fn draw_cells<const N: usize>(
    canvas: &mut Canvas,
    line: Rect,
    columns: [Rect; N],
    cells: [Row; N],
) {
    for (column, cell) in columns.into_iter().zip(cells) {
        let place = Rect {
            x: column.x,
            width: column.width,
            ..line
        };
        canvas.rows(place, [cell]);
    }
}
