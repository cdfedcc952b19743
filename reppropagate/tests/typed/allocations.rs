use repnet_netcore::{BitWriter, SubObjectId};
use repnet_reppropagate::component::{EntrySink, Mark};
use repnet_reppropagate::{NetList, NetMap, Replicate, SubObjects};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// Sound because it hands every call to the system's allocator unchanged.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// How many bytes `work` asks for in all.
pub(crate) fn allocated_by(work: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    work();
    ALLOCATED.get() - before
}

#[derive(Default)]
struct CountingSink {
    puts: usize,
    marks: [Mark; 5],
    scratch: BitWriter,
}

impl EntrySink for CountingSink {
    fn replace(&mut self, _: usize) {}

    fn put(&mut self, _: usize, _: &[u8], _: &[u8]) {
        self.puts += 1;
    }

    fn remove(&mut self, _: usize, _: &[u8]) {}

    fn clamped(&mut self, _: usize) {}

    fn scratch(&mut self) -> Option<&mut BitWriter> {
        Some(&mut self.scratch)
    }

    fn mark(&mut self, field: usize) -> Option<&mut Mark> {
        Some(&mut self.marks[field])
    }
}

#[derive(Replicate, Default)]
struct Cart {
    #[net(step = 0.01)]
    position: [f32; 3],
    name: String,
    load: NetList<u32>,
    prices: NetMap<u8, u32>,
}

fn cart() -> Cart {
    Cart { name: "cart".into(), load: [1, 2].into(), prices: [(1, 2)].into(), ..Cart::default() }
}

#[test]
fn applying_words_without_notify_allocates_nothing() {
    let mut cart = cart();
    let apply = || cart.apply_words(Some(&[0; 3]), &[100, 0, 300], &|_| true, &mut drop).unwrap();
    assert_eq!((allocated_by(apply), cart.position), (0, [1.0, 0.0, 3.0]));
}

#[test]
fn steady_edits_allocate_nothing_even_inside_a_sub_object() {
    let (mut carts, mut sink, id) =
        (SubObjects::new(), CountingSink::default(), SubObjectId::new(1));
    carts.insert(id, cart());
    let mut tick = || {
        let cart = carts.get_mut(id).unwrap();
        cart.load[1] += 1;
        cart.prices[&1] += 1;
        sink.puts = 0;
        carts.write_entries(false, &mut sink);
    };
    tick();
    tick();
    assert_eq!((allocated_by(tick), sink.puts), (0, 4));
}

#[test]
fn a_log_that_nobody_drains_stops_growing() {
    let mut cart = cart();
    cart.write_entries(false, &mut CountingSink::default());
    let allocated = allocated_by(|| {
        for round in 0..20_000 {
            cart.load.push(round);
            cart.load.remove(0);
            cart.prices.insert(9, round);
            cart.prices.remove(&9);
        }
    });
    assert!(allocated < 10_000, "{allocated} bytes");
}
