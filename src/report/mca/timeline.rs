//! The timeline view, and the wait times that follow it.

use super::tables::cells;
use super::{Region, Run};
use crate::timing::Stamps;

/// The picture is a grid, so it is cut off where it would take more characters than this.
const LARGEST_PICTURE: u64 = 1 << 28;

/// The executions of the iterations that the timeline covers.
pub(super) fn covered<'a>(region: &'a Region, run: &Run) -> &'a [Stamps] {
    let executions = (run.timeline_iterations as usize).saturating_mul(region.rows.len());
    &region.stamps[..executions.min(region.stamps.len())]
}

pub(super) fn text(region: &Region, run: &Run) -> String {
    let covered = covered(region, run);
    let fits = |&(stamps, rows): &(&Stamps, u64)| {
        stamps.retired < run.timeline_cycles.into() && stamps.retired * rows < LARGEST_PICTURE
    };
    let shown = &covered[..covered.iter().zip(1..).take_while(fits).count()];
    let width = shown.last().map_or(0, |last| last.retired as usize + 1);
    let mut text = format!("Timeline view:\n{}\n", ruler(width));
    for (position, (stamps, row)) in shown.iter().zip(region.rows.iter().cycle()).enumerate() {
        let index = format!(
            "[{},{}]",
            position / region.rows.len(),
            position % region.rows.len()
        );
        text += &format!("{index:<9} {}   {}\n", stages(stamps, width), row.text);
    }
    if shown.len() < covered.len() {
        text += "Truncated display due to cycle limit\n";
    }
    text + "\n\n" + &wait_times(region, covered)
}

/// The last digit of each cycle, with every other ten on a line above.
fn ruler(width: usize) -> String {
    let digits = |parity| -> String {
        (0..width)
            .map(|cycle| {
                if cycle / 10 % 2 == parity {
                    char::from(b'0' + (cycle % 10) as u8)
                } else {
                    ' '
                }
            })
            .collect()
    };
    let above = if width > 10 {
        format!("{:10}{}\n", "", digits(1))
    } else {
        String::new()
    };
    format!("{above}{:10}{}\n", "Index", digits(0))
}

fn stages(stamps: &Stamps, width: usize) -> String {
    let stage = |cycle: u64| match cycle {
        _ if cycle == stamps.dispatched => 'D',
        _ if cycle == stamps.retired => 'R',
        _ if cycle < stamps.dispatched || cycle > stamps.retired => {
            if cycle.is_multiple_of(5) || cycle + 1 == width as u64 {
                '.'
            } else {
                ' '
            }
        }
        _ if cycle == stamps.completed => 'E',
        _ if cycle > stamps.completed => '-',
        _ if cycle >= stamps.issued => 'e',
        _ => '=',
    };
    (0..width as u64).map(stage).collect()
}

fn wait_times(region: &Region, covered: &[Stamps]) -> String {
    let executions = covered.len() / region.rows.len();
    let line = |index: String, stamps: &mut dyn Iterator<Item = &Stamps>, text: &str| {
        let (mut count, mut sums) = (0.0, [0; 3]);
        for stamps in stamps {
            count += 1.0;
            sums[0] += stamps.issued.saturating_sub(stamps.dispatched);
            sums[1] += stamps
                .issued
                .saturating_sub(stamps.ready.max(stamps.dispatched));
            sums[2] += stamps.retired.saturating_sub(stamps.completed + 1);
        }
        format!(
            "{index:<6} {executions:<5} {}   {text}\n",
            cells(sums.map(|sum| format!("{:.1}", sum as f64 / count)))
        )
    };
    let mut text = String::from(
        "Average Wait times (based on the timeline view):\n\
         [0]: Executions\n\
         [1]: Average time spent waiting in a scheduler's queue\n\
         [2]: Average time spent waiting in a scheduler's queue while ready\n\
         [3]: Average time elapsed from WB until retire stage\n\n      [0]    [1]    [2]    [3]\n",
    );
    for (index, row) in region.rows.iter().enumerate() {
        text += &line(
            format!("{index}."),
            &mut covered.iter().skip(index).step_by(region.rows.len()),
            &row.text,
        );
    }
    if region.rows.len() > 1 {
        text += &line(String::new(), &mut covered.iter(), "<total>");
    }
    text
}
