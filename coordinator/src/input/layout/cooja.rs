//! A Cooja simulation. Older files hold `<x>` and `<y>` in motes under the simulation, and newer
//! ones `<pos x="…" y="…"/>` in motes under their type.

use super::{Found, Layout, Mote, Source};
use anyhow::Result;
use quick_xml::events::{BytesStart, Event};
use sinkward_settings::document::Label;

/// Elements inside each other. Cooja's files have six.
const MAX_DEPTH: usize = 64;
const AXES: [&str; 3] = ["x", "y", "z"];

struct Simulation {
    found: Found,
    /// The elements that are open.
    path: Vec<String>,
    /// Of the mote that is open: its id, its position, and the class of its open interface.
    id: Option<String>,
    position: [Option<f64>; 3],
    interface: String,
}

pub(super) fn read(mut source: Source) -> Result<Layout> {
    let text = source.rest()?;
    let mut reader = quick_xml::Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let mut simulation = Simulation {
        found: Found::new("Cooja"),
        path: Vec::new(),
        id: None,
        position: [None; 3],
        interface: String::new(),
    };
    loop {
        let step = match reader.read_event() {
            Ok(Event::Eof) if simulation.path.is_empty() => {
                return simulation.found.finish(&source);
            }
            Ok(Event::Eof) => Err("the file ends in the middle; copy it again".into()),
            Ok(Event::Start(element)) => simulation.open(&element),
            Ok(Event::Text(text)) => simulation.text(text.trim()),
            Ok(Event::End(_)) => simulation.close(),
            Ok(Event::DocType(_)) => {
                Err("Cooja writes no DOCTYPE, and entities are not expanded; remove it".into())
            }
            Ok(Event::GeneralRef(_)) if simulation.is_in_value() => {
                Err("entities are not expanded; write a plain number".into())
            }
            Ok(_) => Ok(()),
            Err(error) => Err(format!("this is not valid XML: {error}")),
        };
        if let Err(message) = step {
            let before = text.as_bytes().iter().take(reader.buffer_position() as usize);
            return Err(source.error(1 + before.filter(|&&byte| byte == b'\n').count(), message));
        }
    }
}

fn number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("{text:?} is not a number"))
}

impl Simulation {
    /// The open elements below `<simulation>`, without any mote type. Plugins have `<mote>` too.
    fn place(&self) -> Vec<&str> {
        let inner = self.path.get(2..).filter(|_| self.path[1] == "simulation").unwrap_or_default();
        inner.iter().map(String::as_str).skip_while(|name| *name == "motetype").collect()
    }

    fn is_in_value(&self) -> bool {
        matches!(
            self.place()[..],
            ["mote", "interface_config", "x" | "y" | "z" | "id"] | ["radiomedium", _]
        )
    }

    fn open(&mut self, element: &BytesStart) -> Result<(), String> {
        if self.path.len() == MAX_DEPTH {
            return Err(format!(
                "this is past the limit of {MAX_DEPTH} elements inside each other"
            ));
        }
        self.path.push(element.name().0.into());
        if self.place() == ["mote", "interface_config", "pos"] {
            for (coordinate, axis) in self.position.iter_mut().zip(AXES) {
                let attribute =
                    element.try_get_attribute(axis).map_err(|error| error.to_string())?;
                *coordinate = attribute.map(|attribute| number(&attribute.value)).transpose()?;
            }
        }
        Ok(())
    }

    fn text(&mut self, text: &str) -> Result<(), String> {
        let axis = self.path.last().and_then(|name| AXES.iter().position(|axis| axis == name));
        match (&self.place()[..], axis) {
            _ if text.is_empty() => {}
            (["mote", "interface_config"], _) => self.interface = text.into(),
            (["mote", "interface_config", _], Some(axis))
                if self.interface.ends_with("Position") =>
            {
                self.position[axis] = Some(number(text)?)
            }
            (["mote", "interface_config", "id"], _) => self.id = Some(text.into()),
            (["radiomedium", "transmitting_range"], _) => {
                self.found.layout.range = Some(number(text)?)
            }
            (["radiomedium", "success_ratio_tx" | "success_ratio_rx"], _)
                if number(text)? < 1.0 =>
            {
                let note =
                    "its radio's success ratios are not used; radio.loss sets the loss of a hop";
                self.found.layout.reading.notes = vec![note.into()];
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), String> {
        if self.place() == ["mote"] {
            let id = Label(
                self.id.take().unwrap_or_else(|| (self.found.layout.motes.len() + 1).to_string()),
            );
            let [Some(x), Some(y), z] = std::mem::take(&mut self.position) else {
                return Err(format!("mote {} has no position", id.0));
            };
            self.found.add(Mote { id, x, y, z, agent: None, battery: None }, 0)?;
        }
        self.path.pop();
        Ok(())
    }
}
