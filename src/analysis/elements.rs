//! How many elements a loop handles in an iteration, and which loops only finish another's work.

use crate::flow::{Code, LoopPath, Plan, Scope, Stream, Walk};
use crate::isa::VectorState;

/// What one walk shows of a loop's width.
#[derive(Debug, Clone, Copy, Default)]
pub struct Width {
    pub elements: Option<f64>,
    /// The wider loop whose leftovers it takes, as an index into the walk's scopes.
    pub remainder_of: Option<usize>,
}

/// In step with the walk's scopes.
pub fn widths(code: &Code, walk: &Walk, plan: &Plan, paths: &[LoopPath]) -> Vec<Width> {
    let streams: Vec<Vec<Stream>> = paths.iter().map(|path| path.streams(code)).collect();
    let own = |scope: usize| {
        let counted = by_count(walk, scope, &streams[scope]);
        let passed = by_addresses(walk, plan, &streams[scope]);
        with_short_end(&walk.scopes[scope], &paths[scope], counted, passed)
            .or(counted)
            .or(passed)
    };
    let width = |scope: usize| {
        let siblings = (0..walk.scopes.len()).filter(|&other| {
            other != scope && walk.scopes[other].parent == walk.scopes[scope].parent
        });
        let shares = siblings
            .filter_map(|main| Some((main, share(walk, &streams, scope, main, own(main)?)?)));
        match shares.max_by_key(|&(main, _)| walk.scopes[main].most_trips) {
            Some((main, elements)) => Width {
                elements,
                remainder_of: Some(main),
            },
            None => Width {
                elements: own(scope).map(|elements| elements as f64),
                remainder_of: None,
            },
        }
    };
    (0..walk.scopes.len()).map(width).collect()
}

/// If `scope` runs less than two of `main`'s iterations would cover, its elements an iteration
/// as far as they show.
fn share(
    walk: &Walk,
    streams: &[Vec<Stream>],
    scope: usize,
    main: usize,
    main_elements: u64,
) -> Option<Option<f64>> {
    let (short, long) = (&walk.scopes[scope], &walk.scopes[main]);
    if main_elements < 2 || short.routine.first_site != long.routine.first_site {
        return None;
    }
    let pairs = streams[scope]
        .iter()
        .flat_map(|own| streams[main].iter().map(move |other| (own, other)));
    let mut pairs = pairs.filter(|(own, other)| own.shares_region(other));
    match pairs.next() {
        Some((own, other)) => {
            let fits = own.stride < other.stride
                && own.stride.saturating_mul(short.most_trips) < 2 * other.stride;
            fits.then(|| Some((main_elements * own.stride / other.stride).max(1) as f64))
        }
        None => {
            let same_count = short.elements.is_some() && short.elements == long.elements;
            let fits = same_count
                && short.most_trips < main_elements
                && (streams[scope].is_empty() || streams[main].is_empty());
            fits.then_some((short.most_trips > 1).then_some(1.0))
        }
    }
}

/// The width of a loop that needs no remainder, since its last iteration takes a part of a vector.
/// In a few trips that part makes the `counted` width too small.
fn with_short_end(
    scope: &Scope,
    path: &LoopPath,
    counted: Option<u64>,
    passed: Option<u64>,
) -> Option<u64> {
    let (elements, trips) = (scope.elements?, scope.most_trips);
    let lengths = path.steps.iter().filter_map(|step| step.vector);
    let lengths = lengths.filter(|state| state.length != VectorState::FULL);
    let length = lengths.map(|state| u64::from(state.length)).max();
    let leaves_too_many = counted.is_none_or(|width| width.saturating_mul(trips + 1) < elements);
    let mut widths = length.into_iter().chain(passed.filter(|_| leaves_too_many));
    widths.find(|&width| width > 0 && elements.div_ceil(width) == trips)
}

/// From the size that sets the trip count: the widest unrolling that fits into it so often.
fn by_count(walk: &Walk, scope: usize, streams: &[Stream]) -> Option<u64> {
    let scope = &walk.scopes[scope];
    let elements = scope.elements? as f64;
    // A loop that tests at its top is entered once more than it works.
    let trips = scope.most_trips.max(1) - u64::from(scope.most_trips > 8);
    let most = elements * 1.01 / trips as f64;
    let factors = [1, 3, 5, 7]
        .into_iter()
        .flat_map(|odd| (0..12).map(move |shift| odd << shift));
    let divides = |factor: &u64| {
        if streams.is_empty() {
            factor.is_power_of_two() || *factor as f64 > most * 0.95
        } else {
            streams
                .iter()
                .any(|stream| stream.stride.is_multiple_of(*factor))
        }
    };
    let factor = factors
        .filter(|&factor| factor as f64 <= most)
        .filter(divides)
        .max()?;
    // A search that halves its range has a size too, but no width.
    let covers = factor * (scope.most_trips + 1) >= scope.elements? / 2;
    let plausible = !streams.is_empty() || factor <= 64 && scope.most_trips > 12;
    (covers && plausible).then_some(factor)
}

/// For a fixed trip count: the elements that its slowest stream passes.
fn by_addresses(walk: &Walk, plan: &Plan, streams: &[Stream]) -> Option<u64> {
    let elements = |stream: &Stream| {
        let pointer = walk
            .inputs
            .iter()
            .find(|input| stream.is_behind(input.value));
        let typed = pointer.and_then(|pointer| plan.element_bytes.get(&pointer.label).copied());
        // Without a type, a vector does not show how it is divided.
        let element_bytes = typed.or(Some(stream.narrowest).filter(|&bytes| bytes <= 8))?;
        Some((stream.stride.min(stream.narrowest * stream.places) / element_bytes).max(1))
    };
    streams.iter().filter_map(elements).min()
}
