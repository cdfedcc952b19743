use crate::support::*;

#[test]
fn calls_run_where_the_table_says() {
    use Route::*;
    let dropped = Err(CallError::NotOwner);
    let table = [
        (CallSite::ServerOnClientsActor, [Ok(Local), Ok(Client), Ok(Multicast)]),
        (CallSite::ServerOnOtherActor, [Ok(Local), Ok(Local), Ok(Multicast)]),
        (CallSite::ClientOnOwnActor, [Ok(Server), Ok(Local), Ok(Local)]),
        (CallSite::ClientOnOtherActor, [dropped, Ok(Local), Ok(Local)]),
        (CallSite::Offline, [Ok(Local), Ok(Local), Ok(Local)]),
    ];
    for (site, row) in table {
        let targets = [Target::Server, Target::Client, Target::Multicast];
        assert_eq!(targets.map(|target| route(target, site)), row, "{site:?}");
        assert_eq!(route(Target::Local, site), Ok(Local));
    }
}
