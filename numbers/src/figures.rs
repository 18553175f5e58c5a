//! Numbers as people read them.

/// About five significant digits, with thousands separated: `-0.012563`, `199.92`, `1,596,000`.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if value != 0.0 && !(1e-5..1e15).contains(&size) {
        return format!("{value:.4e}");
    }
    let decimals =
        if size >= 1000.0 || value == 0.0 { 0 } else { (4.0 - size.log10().floor()) as usize };
    let text = format!("{size:.decimals$}");
    let text = if decimals > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}{fraction}", if value < 0.0 { "-" } else { "" }, groups.join(","))
}

/// A share as a percentage that is 0% or 100% only if it exactly is.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        small if small > 0.0 && small < 0.1 => "<0.1%".into(),
        large if large > 99.9 && large < 100.0 - 1e-9 => ">99.9%".into(),
        percent => format!("{}%", format!("{percent:.1}").trim_end_matches(".0")),
    }
}

/// A span of time in the largest unit of which it has two or more: `90 s`, `26.6 minutes`, `5.6 years`.
pub fn duration(seconds: f64) -> String {
    let units =
        [("years", 365.25 * 86_400.0), ("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0)];
    match units.into_iter().find(|(_, size)| seconds >= 2.0 * size) {
        Some((unit, size)) => format!("{} {unit}", number((10.0 * seconds / size).round() / 10.0)),
        None => format!("{} s", number(seconds)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_shares_read_plainly() {
        assert_eq!(
            [0.0, -0.0125625, 199.92475, 1596.0, -1234567.8, 100.0].map(number),
            ["0", "-0.012563", "199.92", "1,596", "-1,234,568", "100"]
        );
        assert_eq!(
            [0.0, 0.0002, 0.25, 0.9999, 1.0].map(percent),
            ["0%", "<0.1%", "25%", ">99.9%", "100%"]
        );
    }
}
