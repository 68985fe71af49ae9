"""A Tk program whose functions wait a known number of times, in the ways that Python calls them."""

import threading
import tkinter


def poll_pointer(root):
    for _ in range(30):
        root.winfo_pointerxy()  # thirty


def poll_again(root):
    for _ in range(20):
        root.winfo_pointerxy()  # twenty


def größe_測定(root):
    for _ in range(5):
        yield root.winfo_pointerxy()  # five


def on_idle():
    list(größe_測定(root))
    root.quit()


def spin():
    """Holds the interpreter's lock and makes garbage while the main thread's stack is read."""
    while True:
        exec("def f(): return [[] for _ in range(99)]\nf()", {})


root = tkinter.Tk()
root.update()
threading.Thread(target=spin, daemon=True).start()
poll_pointer(root)
poll_again(root)
root.after_idle(on_idle)
root.mainloop()
root.destroy()
