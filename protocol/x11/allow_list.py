"""What a trace may keep of each message. docs/privacy.md states the same for users."""

from xcb_xml import Field, Layout

MAX_ARGS = 6

# The requests, and the one reply, whose list of characters is a name.
NAMING_REQUESTS = {
    "QueryExtension",
    "InternAtom",
    "AllocNamedColor",
    "LookupColor",
    "OpenFont",
    "ListFonts",
    "ListFontsWithInfo",
}
NAMING_REPLIES = {"GetAtomName"}

# Any other x and y might follow the pointer or a text cursor.
POSITIONED = {"CreateWindow", "GetImage"}

# The area that this request paints goes by the names that it has in the core PutImage.
RENAMED = {"MIT-SHM:PutImage": {"src_width": "width", "src_height": "height"}}

# What an event is about: the first of these that it has.
EVENT_SUBJECTS = ["window", "event", "drawable", "requestor", "owner"]

# Queries of which a trace may say that the answer was the same as before. None reads the
# keyboard, the pointer, the focus or pixels.
COMPARABLE = {
    *NAMING_REQUESTS,
    *NAMING_REPLIES,
    "AllocColor",
    "GetGeometry",
    "GetKeyboardMapping",
    "GetModifierMapping",
    "GetPointerMapping",
    "GetProperty",
    "GetSelectionOwner",
    "GetWindowAttributes",
    "ListExtensions",
    "ListProperties",
    "QueryBestSize",
    "QueryColors",
    "QueryFont",
    "QueryTree",
    "BIG-REQUESTS:Enable",
    "GLX:GetFBConfigs",
    "GLX:GetVisualConfigs",
    "GLX:QueryServerString",
    "RANDR:GetCrtcInfo",
    "RANDR:GetMonitors",
    "RANDR:GetOutputInfo",
    "RANDR:GetOutputPrimary",
    "RANDR:GetScreenResources",
    "RANDR:GetScreenResourcesCurrent",
    "RENDER:QueryFilters",
    "RENDER:QueryPictFormats",
    "SYNC:Initialize",
    "XINERAMA:IsActive",
    "XINERAMA:QueryScreens",
    "XInputExtension:GetExtensionVersion",
    "XKEYBOARD:GetMap",
    "XKEYBOARD:GetNames",
    "XKEYBOARD:UseExtension",
}

Args = dict[str, Field]


def is_comparable(name: str) -> bool:
    return name in COMPARABLE or name.endswith("QueryVersion")


def arg_type(field: Field) -> str:
    if field.type == "ATOM":
        return "a"
    if field.is_id or field.type == "VISUALID":
        return "r"
    return "i" if field.type.startswith("INT") else "u"


def named(layout: Layout, *names: str) -> Args:
    return {name: layout.fields[name] for name in names if name in layout.fields}


def request_args(name: str, layout: Layout) -> Args:
    ids = {key: field for key, field in layout.fields.items() if field.is_id}
    # A drawing request is about its target: the graphics context would only add bulk.
    if len(ids) > 1 and next(iter(ids)) != "gc":
        ids.pop("gc", None)
    rest = named(layout, "width", "height")
    rest |= {new: layout.fields[old] for old, new in RENAMED.get(name, {}).items()}
    if name in POSITIONED:
        rest |= named(layout, "x", "y")
    if name == "CreateColormap":
        rest |= named(layout, "visual")
    return dict(list(ids.items())[: MAX_ARGS - len(rest)]) | rest


def reply_args(name: str, layout: Layout) -> Args:
    return named(layout, "atom") if name == "InternAtom" else {}


def event_args(layout: Layout) -> Args:
    subjects = [item for item in named(layout, *EVENT_SUBJECTS).items() if item[1].is_id]
    atoms = [item for item in layout.fields.items() if item[1].type == "ATOM"]
    return dict(subjects[:1] + atoms[:3]) | named(layout, "width", "height")
