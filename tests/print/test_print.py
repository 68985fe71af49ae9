"""What xcap --print shows beside the fields, where it puts it, and what it keeps to itself."""

import json
import os
import signal
import stat
import subprocess

import pytest
from print.conversation import BASE, COOKIE, MAJOR, ROOT_WINDOW, Conversation
from support import BUILD, DATA, analyse, run, xvfb

TOP, CHILD = BASE + 1, BASE + 2
HOSTILE = b'a"b\\c\n\x1b[2J\x9b\xff\xe2\x80\xae\xc3\xa9'
SAMPLE = DATA / "predict" / "wish.pcap.gz"


def create_window(talk, window, parent):
    values = talk.pack("II", 0x800, 0x80008001)
    talk.request(1, 24, talk.pack("IIhh4HI", window, parent, -5, 6, 7, 8, 0, 1, 0) + values)


def change_property(talk, kind, bits, data, name=39):
    talk.request(18, 0, talk.pack("IIIB3xI", TOP, name, kind, bits, len(data) * 8 // bits) + data)


@pytest.fixture(params="<>")
def talk(request):
    return Conversation(request.param)


def test_enums_masks_and_windows_have_names(talk):
    create_window(talk, TOP, ROOT_WINDOW)
    create_window(talk, CHILD, TOP)
    talk.request(4, 0, talk.pack("I", CHILD))
    *_, top, child, destroy = talk.text()
    assert top == (
        "1 > request #1 CreateWindow depth=24 wid=0x400001(top-level) parent=0x123(root) x=-5 y=6 "
        "width=7 height=8 border_width=0 class=1(InputOutput) visual=0x0 "
        "value_mask=0x800(EventMask) "
        "value_list={event_mask=0x80008001(KeyPress|Exposure|0x80000000)}"
    )
    assert "wid=0x400002(child) parent=0x400001(top-level)" in child
    assert destroy.startswith("1 > request #3 DestroyWindow window=0x400002")
    line = talk.json()[2]
    assert (line["connection"], line["kind"], line["sequence"]) == (1, "request", 1)
    assert (line["fields"]["class"], line["fields"]["x"]) == (1, -5)
    assert line["symbols"] == {
        "wid": "top-level",
        "parent": "root",
        "class": "InputOutput",
        "value_mask": "EventMask",
        "value_list.event_mask": "KeyPress|Exposure|0x80000000",
    }


def test_atoms_have_names_on_their_own_server_alone(talk):
    elsewhere = Conversation(port=6001)
    talk.intern(b"MINE", 300)
    for each in talk, elsewhere:
        change_property(each, 4, 32, each.pack("II", 300, 1))
    lines = [line for line in talk.text(others=[elsewhere]) if "ChangeProperty" in line]
    assert {line[0]: line.split(" property=")[1] for line in lines} == {
        number: f'39("WM_NAME") type=4("ATOM") format=32 data_len=2 data=[{atom} 1("PRIMARY")]'
        for number, atom in (("1", '300("MINE")'), ("2", "300"))
    }
    line = talk.json()[-1]
    assert line["fields"]["data"] == list(talk.pack("II", 300, 1))
    assert (line["property_value"], line["symbols"]["data[0]"]) == ([300, 1], "MINE")


def test_symbols_in_lists_of_structs_have_paths(talk):
    assert talk.json()[1]["symbols"]["roots[0].backing_stores"] == "NotUseful"


def test_text_from_the_wire_stays_text(talk):
    talk.intern(HOSTILE, 300)
    change_property(talk, 31, 8, HOSTILE, name=300)
    escaped = r'"a\"b\\c\x0a\x1b[2J\x9b\xff\xe2\x80\xaeé"'
    *_, intern, reply, change = talk.text()
    assert intern.endswith(f"name={escaped}") and reply.endswith(f"atom=300({escaped})")
    assert change.endswith(f"data={escaped}")
    assert talk.printed("--print-format", "json").replace("\n", "").isprintable()
    *_, intern, reply, change = talk.json()
    for text in intern["fields"]["name"], reply["symbols"]["atom"], change["property_value"]:
        assert text.encode("latin-1") == HOSTILE


def test_what_xcb_proto_leaves_as_bytes_is_spelt_out(talk):
    talk.extension("RENDER")
    talk.request(74, 0, bytes(12) + b"\2\xffhi\xff\0\x40\0\7\1\0!")
    glyphs = talk.pack("B3xhh3H2xB7xI", 3, 4, -5, 1, 2, 300, 255, 0x400009)
    talk.request(MAJOR, 24, bytes(24) + glyphs)
    talk.request(25, 0, bytes(8) + talk.pack("BBxxII5I", 33, 32, TOP, 39, 1, 2, 3, 4, 5))
    *_, text, composite, sent = talk.text()
    assert text.endswith('items=[{delta=-1 string="hi"} {font=0x400007} {delta=0 string="!"}]')
    assert composite.endswith("[{deltax=4 deltay=-5 glyphs=[1 2 300]} {glyphset=0x400009}]")
    assert sent.endswith(
        'event=ClientMessage{format=32 window=0x400001 type=39("WM_NAME") '
        "data={data32=[1 2 3 4 5]}}"
    )


def test_long_data_is_shortened_unless_asked_for(talk):
    talk.enable_big_requests()
    pixels = bytes(range(256)) * 1200
    talk.request(72, 2, bytes(20) + pixels, big=True)
    talk.request(64, 0, bytes(8) + talk.pack("hh", 1, -2) * 100)
    *_, image, points = talk.json()
    assert (image["fields"]["data"], image["shortened"]) == (list(range(256)), {"data": 307200})
    assert (len(points["fields"]["points"]), points["shortened"]) == (64, {"points": 100})
    assert talk.text()[-1].endswith("{x=1 y=-2}]...(100)")
    *_, image, points = talk.json("--print-full")
    assert (bytes(image["fields"]["data"]), image["bytes"]) == (pixels, 307228)
    assert points["fields"]["points"] == [{"x": 1, "y": -2}] * 100


def test_a_long_string_is_whole_in_full():
    talk = Conversation()
    text = "a" + "é" * 70000
    change_property(talk, 31, 8, text.encode())
    assert talk.text("--print-full")[-1].endswith(f'data="{text}"')
    assert talk.json("--print-full")[-1]["property_value"].encode("latin-1").decode() == text


def test_memory_is_limited_for_one_message_and_for_all():
    talks, mib = [Conversation(port=6000 + number) for number in range(5)], 1 << 20
    for talk in talks:
        talk.request(73, 2, bytes(16))
        talk.send(1, talk.pack("BBHI", 1, 24, 1, 17 * mib // 4 - 8) + bytes(17 * mib - 12))
    begun = [segment for talk in talks for segment in talk.segments]
    for talk in talks:
        talk.segments = []
        talk.send(1, bytes(4))
    # With those out of the way, there is room again.
    talks[-1].request(73, 2, bytes(16))
    talks[-1].reply(24, bytes(mib))
    talks[0].segments[:0] = begun
    replies = [line for line in talks[0].json(others=talks[1:]) if line["kind"] == "reply"]
    assert [round(line.get("missing_bytes", 0) / mib) for line in replies] == [1, 1, 1, 1, 17, 0]


def test_the_cookie_is_shown_only_in_full(talk):
    for form in "text", "json":
        assert COOKIE.decode() not in talk.printed("--print-format", form)
        assert COOKIE.decode() in talk.printed("--print-format", form, "--print-full")


def test_errors_and_sent_events_say_so(talk):
    talk.request(8, 0, talk.pack("I", 7))
    talk.response(0, 3, talk.pack("IHB", 7, 0, 8))
    talk.response(0x80 | 19, 0, b"")
    *_, error, event = talk.text()
    assert error == "1 < error #1 Window (in MapWindow) bad_value=7 minor_opcode=0 major_opcode=8"
    assert event.startswith("1 < event #1 MapNotify (sent) ")
    *_, error, event = talk.json()
    assert (error["request"], event["sent"]) == ("MapWindow", True)


def test_what_cannot_be_decoded_is_shown_as_such(talk):
    talk.extension("SECRET")
    talk.request(MAJOR, 9, b"abcd")
    talk.request(16, 0, talk.pack("H2x", 99) + b"name")
    talk.request(8, 0, talk.pack("I", 7) + b"more")
    *_, unknown, short, long = talk.json()
    assert (unknown["name"], unknown["fields"]) == ("SECRET:Request9", {})
    assert bytes(unknown["undecoded"]) == bytes([MAJOR, 9]) + talk.pack("H", 2) + b"abcd"
    assert (short["malformed"], short["fields"]["name"]) == (True, "name")
    assert talk.text()[-1].endswith("window=0x7 undecoded=<6d6f7265>")


def test_lost_bytes_are_shown(talk):
    talk.send(0, bytes([72, 2]) + talk.pack("H", 256) + bytes(396))
    talk.send(0, bytes(624), lost=True)
    talk.x_seq += 1
    talk.request(43, 0)
    talk.reply(0, b"")
    lines = {line["name"] or line["kind"]: line for line in talk.json("--print-full")}
    assert (lines["hole"]["bytes"], lines["hole"]["from"]) == (624, "client")
    assert (lines["PutImage"]["missing_bytes"], len(lines["PutImage"]["fields"]["data"])) == (
        624,
        376,
    )
    assert "1 > hole 624 bytes" in talk.text()


@pytest.mark.parametrize(
    "options, names",
    [
        ("--print-only InternAtom", "InternAtom InternAtom"),
        ("--print-only mapwindow", "MapWindow Window"),
        ("--print-only render,Window", "RENDER:FreePicture Window"),
        ("--print-only FreePicture --print-only Setup*", "SetupRequest Setup RENDER:FreePicture"),
        ("--print-except Setup*,*Atom,Query*,MapWindow", "RENDER:FreePicture"),
        ("--print-connection 2", ""),
    ],
)
def test_filters(options, names):
    talk = Conversation()
    talk.extension("RENDER")
    talk.intern(b"A", 300)
    talk.request(MAJOR, 7, bytes(4))
    talk.request(8, 0, bytes(4))
    talk.response(0, 3, talk.pack("IHB", 0, 0, 8))
    assert [line["name"] for line in talk.json(*options.split())] == names.split()


def test_a_connection_can_be_chosen():
    lines = Conversation().json("--print-connection", "2,5", others=[Conversation(port=6001)])
    assert [line["connection"] for line in lines] == [2, 2]


@pytest.mark.parametrize(
    "options, message",
    [
        ("--print - --print-only GetProprety", "GetProprety"),
        ("--print - --print-connection one", "needs numbers"),
        ("--print - --print-format xml", "text or json"),
        ("--print-full", "need --print"),
        ("--print - -o -", "same place"),
        ("--print same -o ./same", "same place"),
        ("--print --quiet", "needs a file"),
        ("--print in.pcap", "displace"),
    ],
)
def test_wrong_usage_is_refused(options, message, tmp_path):
    (tmp_path / "in.pcap").write_bytes(Conversation().capture())
    assert message in run("xcap", "-r", "in.pcap", *options.split(), status=2, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == ["in.pcap"]


def test_a_trace_is_written_only_if_named_and_is_the_same(tmp_path):
    run("xcap", "-r", SAMPLE, "--print", "log", cwd=tmp_path, umask=0)
    assert os.listdir(tmp_path) == ["log"]
    assert stat.S_IMODE((tmp_path / "log").stat().st_mode) == 0o600
    run("xcap", "-r", SAMPLE, "--print", "-", "--print-full", "-o", "with.xcap", cwd=tmp_path)
    run("xcap", "-r", SAMPLE, "-o", "without.xcap", cwd=tmp_path)
    dumps = [
        run("xcapanalyse", "--dump", tmp_path / f"{n}.xcap").stdout for n in ("with", "without")
    ]
    assert dumps[0] == dumps[1]


def test_a_failure_to_print_is_reported_and_spares_the_trace(tmp_path):
    result = run("xcap", "-r", SAMPLE, "--print", "/dev/full", "-o", tmp_path / "t", status=1)
    assert result.stderr.count("cannot write /dev/full") == 1
    assert analyse(tmp_path / "t")["round_trips"] == analyse(SAMPLE)["round_trips"]


def test_a_reader_may_leave_early():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [BUILD / "xcap", "-r", SAMPLE, "--print", "-"]
    result = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, timeout=60)
    os.close(write_end)
    assert result.stderr == b""


@pytest.mark.parametrize("source", ["relay", pytest.param("sniffer", marks=pytest.mark.sniffs)])
def test_a_live_program_is_printed(source, tmp_path):
    sniffs = source == "sniffer"
    command = ["xprop", "-root", "-f", "GREETING", "8s", "-set", "GREETING", "hello"]
    with xvfb(*["-listen", "tcp"] * sniffs) as display:
        result = run(
            *("xcap", *["-i", "lo"] * sniffs, "--print", "-", "--print-format", "json", "--"),
            *("sh", "-c", 'echo "mine $LD_PRELOAD"; "$@"', "sh", *command),
            env=os.environ | {"DISPLAY": "127.0.0.1" * sniffs + f":{display}"},
            cwd=tmp_path,
        )
    lines = {line["name"]: line for line in map(json.loads, result.stdout.splitlines())}
    symbols = lines["ChangeProperty"]["symbols"]
    assert (symbols["window"], symbols["property"]) == ("root", "GREETING")
    assert lines["ChangeProperty"]["property_value"] == "hello"
    assert "mine" in result.stderr and "libxcap" not in result.stderr
    assert not os.listdir(tmp_path)


def test_nothing_is_printed_while_paused():
    script = "echo ready >&2; read _; xprop -root HIDDEN; echo done >&2; read _; xprop -root SHOWN"
    with (
        xvfb() as display,
        subprocess.Popen(
            [BUILD / "xcap", "--print", "-", "--", "sh", "-c", script],
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
            env=os.environ | {"DISPLAY": f":{display}"},
            text=True,
        ) as xcap,
    ):
        for reached, answer in ("ready", "paused"), ("done", "resumed"):
            assert any(reached in line for line in xcap.stderr)
            xcap.send_signal(signal.SIGUSR2)
            assert any(answer in line for line in xcap.stderr)
            print(file=xcap.stdin, flush=True)
        printed = xcap.stdout.read()
    assert "SHOWN" in printed and "HIDDEN" not in printed
