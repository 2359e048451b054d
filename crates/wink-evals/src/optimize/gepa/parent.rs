//! Choosing the candidate to improve next, from the Pareto front.

use std::collections::BTreeSet;

/// Draws one of `pool`, whose rows are the candidates' fitness on each validation sample. A candidate's
/// chance is in proportion to the samples that it leads, once those that lead none alone are dropped.
pub(super) fn draw(pool: &[&[f64]], random: u64) -> usize {
    let samples = pool.first().map_or(0, |row| row.len());
    let mut leaders: Vec<BTreeSet<usize>> = (0..samples)
        .map(|sample| {
            let best = pool.iter().map(|row| row[sample]).fold(0.0, f64::max);
            (0..pool.len()).filter(|at| pool[*at][sample] >= best).collect()
        })
        .collect();
    // The worst go first, and of equals the oldest, since a later one has learned more.
    let total = |at: &usize| pool[*at].iter().sum::<f64>();
    let mut order: Vec<_> = (0..pool.len()).collect();
    order.sort_by(|a, b| total(a).total_cmp(&total(b)));
    for at in order {
        if leaders.iter().all(|leading| !leading.contains(&at) || leading.len() > 1) {
            for leading in &mut leaders {
                leading.remove(&at);
            }
        }
    }
    let tickets: Vec<_> = leaders.into_iter().flatten().collect();
    let drawn = random.checked_rem(tickets.len() as u64).and_then(|it| usize::try_from(it).ok());
    drawn.map_or(0, |at| tickets[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_is_drawn_by_the_samples_that_it_leads() {
        let pool: [&[f64]; 4] = [
            &[1.0, 0.0, 0.0, 0.0],
            &[1.0, 1.0, 1.0, 0.0],
            &[0.0, 0.0, 0.0, 1.0],
            &[1.0, 1.0, 1.0, 0.0],
        ];
        assert_eq!([0, 1, 2, 3].map(|random| draw(&pool, random)), [3, 3, 3, 2]);
    }
}
