//! A table with one row picked, above what there is to say about that row.

use ratatui::layout::{Constraint, Layout, Rect};

use super::canvas::{Canvas, take_bottom, take_top};
use crate::seat::client::{
    keys::Action,
    look::{DIM, PICKED, Row, prose, row},
    seat::{Seat, Tab},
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
        seat: &Seat,
        canvas: &mut Canvas,
        mut area: Rect,
        cells: impl Fn(&T, &mut Canvas) -> [Row; N],
    ) {
        if !self.detail.is_empty() {
            let height = (self.detail.len() + 1).min(usize::from(area.height) * 3 / 5);
            let mut place = take_bottom(&mut area, height);
            canvas.rule(take_top(&mut place, 1), Row::default());
            canvas.rows(place, self.detail);
        }
        if self.items.is_empty() {
            let is_fetched = seat.board.about == seat.room && seat.board.tab == Some(seat.tab);
            return canvas.rows(
                area,
                prose(
                    if is_fetched { self.empty } else { "" },
                    DIM,
                    area.width.into(),
                ),
            );
        }
        let layout = Layout::horizontal(self.columns.map(|(_, width)| width)).spacing(2);
        let columns: [Rect; N] = layout.areas(Rect {
            y: 0,
            height: 1,
            ..area
        });
        let put = |canvas: &mut Canvas, place: Rect, cells: [Row; N]| {
            for (column, cell) in columns.into_iter().zip(cells) {
                canvas.rows(
                    Rect {
                        x: column.x,
                        width: column.width,
                        ..place
                    },
                    [cell],
                );
            }
        };
        put(
            canvas,
            take_top(&mut area, 1),
            self.columns.map(|(heading, _)| row(heading, DIM)),
        );
        if self.items.len() > area.height.into() {
            let position = format!("{} of {}", seat.picked + 1, self.items.len());
            canvas.rows(take_bottom(&mut area, 1), [row(position, DIM)]);
        }
        let height = usize::from(area.height).max(1);
        let top = seat
            .top
            .clamp((seat.picked + 1).saturating_sub(height), seat.picked);
        (canvas.drawn.top, canvas.drawn.page) = (top, height);
        for (place, (index, item)) in area.rows().zip(self.items.iter().enumerate().skip(top)) {
            let cells = cells(item, canvas);
            put(canvas, place, cells);
            canvas.target(place, Action::Pick(index));
            if index == seat.picked && !(seat.tab == Tab::Search && seat.searching) {
                canvas
                    .buffer
                    .set_style(place, PICKED.not_dim().fg(ratatui::style::Color::Reset));
            }
        }
    }
}
