"""What a release has promised: that its traces open whole, and that its JSON and CSV stay."""

import collections

import pytest
from support import ROOT, analyse, run

HERE = ROOT / "tests" / "trace"

# The files, their round trips, and the records of each kind that --dump lists.
SAMPLES = {
    "version-1.xcap": (
        260,
        "request=420 reply=262 event=45 packet=3828 setup=2 blocked=262 stack=47 note=14 caveat=1"
        " open=1 client=1 close=1",
    ),
    "0.2.0-relayed.xcap": (
        58,
        "request=211 reply=59 event=26 packet=131 setup=4 blocked=51 stack=107 note=3 open=2"
        " client=2 close=2 writer=61 slept=4 hold=5 deflate=26 launch=1 mark=1 exit=1",
    ),
    "0.2.0-attached-*.xcap": (
        6,
        "request=15 reply=6 event=6 packet=19 setup=2 blocked=6 stack=12 note=6 open=1 client=2"
        " close=1 writer=2 slept=4 deflate=5 atom=1 window=2",
    ),
}

# Of release 0.1.0. Later columns may follow.
COLUMNS = {
    "traffic": "kind,name,count,bytes,replies,reply_bytes,round_trips,wait_s,latency_p50_s,"
    "latency_p99_s",
    "messages": "time_s,connection,kind,name,x_seq,bytes,text",
    "waits": "time_s,connection,kind,request,x_seq,wait_s",
    "connections": "connection,program,direction,packets,bytes,idle_s,block_send_s,congested_s,"
    "window_closed_s,block_reply_s",
    "findings": "kind,request,cost_s,link,waits,advice,call_site",
    "predictions": "rtt_s,rate_bps,duration_s,connected_s,mapped_s,painted_s,settled_s",
}

# Of release 0.1.0, by the path to their object. A list stands for its first item.
KEYS = {
    "": "duration_s requests replies events errors round_trips event_waits total_network_delay_s"
    " dropped_packets undecoded_bytes program caveats notes marks_s start_up_time_s cost_link"
    " milestone_round_trips milestone_bytes by_event by_error frame_interval input_to_drawing all",
    "path": "rtt_s tcp_rtt_s rate_bps tunnel at_server",
    "time_s": "client latency transfer server event_wait",
    "milestones_s": "connected mapped painted settled",
    "findings": "kind request cost_s advice waits call_site begin_s end_s",
    "predictions": "link duration_s latency_s milestones_s",
    "by_request AllocColor": "count bytes replies reply_bytes round_trips wait_s",
    "by_request AllocColor latency": "count p50_s p90_s p99_s max_s mean_s jitter_s",
    "connections": "id program pid begin_s end_s round_trips block_reply_s total_network_delay_s"
    " reply",
    "connections request": "idle_s block_send_s congested_s window_closed_s packets bytes"
    " retransmissions",
    "call_sites": "round_trips wait_s request",
    "call_sites stack": "function file line module offset",
}


@pytest.mark.parametrize("pattern", SAMPLES)
def test_sample_opens_with_the_counts_that_its_release_gave(pattern):
    files = sorted(HERE.glob(pattern))
    round_trips, records = SAMPLES[pattern]
    lines = run("xcapanalyse", "--dump", *files).stdout.splitlines()
    kinds = collections.Counter(line.split()[3] for line in lines)
    assert {f"{kind}={count}" for kind, count in kinds.items()} == set(records.split())
    assert analyse(*files)["round_trips"] == round_trips


def test_sample_keeps_its_named_mark_and_its_stacks():
    report = analyse(HERE / "0.2.0-relayed.xcap")
    assert [action["mark"] for action in report["actions"]] == ["enter"]
    assert "XLoadQueryFont" in [caller["function"] for caller in report["callers"]]


@pytest.mark.parametrize("table", COLUMNS)
def test_released_columns_stay_first(table):
    header = run("xcapanalyse", "--table", table, HERE / "version-1.xcap").stdout.splitlines()[0]
    assert f"{header},".startswith(f"{COLUMNS[table]},")


def test_released_keys_stay():
    report = analyse(HERE / "version-1.xcap")
    for path, keys in KEYS.items():
        value = report
        for step in path.split():
            value = value[step][0] if isinstance(value[step], list) else value[step]
        assert set(keys.split()) <= set(value), path
