//! The page around a report's text, tables and charts. All text is escaped as it is added.

use super::REPORT;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sinkward_storage::{VERSION, files};
use std::path::{Path, PathBuf};

const CHARTS: &str = "charts";

/// A chart, the words under it, and the start of its file's name.
pub struct Figure {
    pub name: String,
    pub caption: String,
    pub svg: String,
}

pub struct Page {
    title: String,
    body: Vec<Markup>,
    /// File names and their SVG.
    charts: Vec<(String, String)>,
}

impl Page {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), body: Vec::new(), charts: Vec::new() }
    }

    pub fn heading(&mut self, text: &str) {
        self.body.push(html! { h2 { (text) } });
    }

    pub fn text(&mut self, text: &str) {
        self.body.push(html! { p { (text) } });
    }

    pub fn links(&mut self, links: impl IntoIterator<Item = (String, String)>) {
        self.body.push(
            html! { ul { @for (target, text) in links { li { a href=(target) { (text) } } } } },
        );
    }

    /// The first `text_columns` are aligned left.
    pub fn table(
        &mut self,
        caption: &str,
        header: &[String],
        rows: impl IntoIterator<Item = Vec<String>>,
        text_columns: usize,
    ) {
        self.body.push(html! {
            div.scroll tabindex="0" { table {
                @if !caption.is_empty() { caption { (caption) } }
                tr { @for (index, cell) in header.iter().enumerate() { th.text[index < text_columns] { (cell) } } }
                @for row in rows { tr { @for (index, cell) in row.iter().enumerate() { td.text[index < text_columns] { (cell) } } } }
            } }
        });
    }

    /// As images, so that nothing in a chart can reach the page.
    pub fn figures(&mut self, figures: impl IntoIterator<Item = Figure>) {
        let mut shown = Vec::new();
        for Figure { name, caption, svg } in figures {
            let earlier = self
                .charts
                .iter()
                .filter(|(file, _)| file.rsplit_once('-').is_some_and(|(start, _)| start == name))
                .count();
            let file = format!("{name}-{}.svg", earlier + 1);
            shown.push(html! { figure {
                img src={ "data:image/svg+xml;base64," (BASE64_STANDARD.encode(&svg)) } alt=(caption);
                figcaption { (caption) " " a href={ (CHARTS) "/" (file) } { "SVG" } }
            } });
            self.charts.push((file, svg));
        }
        self.body.push(html! { div.charts { @for figure in shown { (figure) } } });
    }

    pub fn write(self, folder: &Path) -> Result<PathBuf> {
        for (file, svg) in &self.charts {
            files::create_folder(&folder.join(CHARTS))?;
            files::write_derived(&folder.join(CHARTS).join(file), svg)?;
        }
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    @for part in &self.body { (part) }
                    footer { p { small { "Sinkward " (VERSION) } } }
                }
            }
        };
        files::write_derived(&folder.join(REPORT), page.into_string()).map(|()| folder.join(REPORT))
    }
}
