"""Programs before and after following each kind of advice, for the tests and the benchmark."""

import dataclasses

from support import BUILD


@dataclasses.dataclass(frozen=True)
class Pair:
    name: str
    kind: str  # of the finding
    words: str  # of its advice
    xcb: bool = False

    def command(self, before):
        if self.xcb:
            return [BUILD / "tests/analyse/habits", self.name, "bad" if before else "good"]
        return [BUILD / "tests/analyse/advice", self.name, "before" if before else "after"]

    def finding(self, report):
        found = [row for row in report["findings"] if row["kind"] == self.kind]
        return found[0] if found else None


PAIRS = [
    Pair("reconnect", "reconnecting", "Open it once"),
    Pair("synchronous", "synchronous_mode", "XSynchronize"),
    Pair("input-contexts", "input_context", "fewer input contexts"),
    Pair("paste", "selection_pieces", "small pieces"),
    Pair("start-opengl", "opengl_start", "only when"),
    Pair("draw-opengl", "software_opengl", "without OpenGL"),
    Pair("keys", "image_per_key", "part that changed"),
    Pair("colours", "truecolor_alloc", "masks"),
    Pair("font-sets", "inside_xlib", "XCreateFontSet"),
    Pair("own-windows", "own_resource", "Remember"),
    Pair("look-up-again", "repeated_query", "Keep the first answer"),
    Pair("query-extensions", "extension_setup", "XListExtensions"),
    Pair("start-extensions", "extension_setup", "only the extensions that are used"),
    Pair("atoms", "serial_requests", "XInternAtoms"),
    Pair("atom-names", "serial_requests", "XGetAtomNames"),
    Pair("properties", "serial_requests", "XGetXCBConnection"),
    Pair("focus", "polling", "FocusIn"),
    Pair("pointer", "polling", "pointer's events"),
    Pair("sync", "needless_sync", "XFlush"),
    Pair("read-back", "readback", "Keep a copy"),
    Pair("images", "large_transfer", "pixmaps"),
    Pair("icons", "large_transfer", "fewer and smaller"),
    Pair("text", "large_transfer", "lines that changed"),
    Pair("flood", "many_requests", "change nothing"),
    Pair("events", "many_events", "Select only"),
    Pair("fonts", "core_fonts", "first drawn with"),
    Pair("devices", "device_queries", "first used"),
    Pair("several", "scattered_queries", "Send together"),
    Pair("serial_requests", "serial_requests", "then read the replies", xcb=True),
    Pair("needless_sync", "needless_sync", "flush", xcb=True),
    Pair("event_wait", "event_wait", "Carry on", xcb=True),
]
