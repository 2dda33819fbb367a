"""Prints what pgcli offers at the end of each argument, once it has read the server's catalog."""
import os
import sys
import threading

from pgcli.completion_refresher import CompletionRefresher
from pgcli.pgexecute import PGExecute
from prompt_toolkit.document import Document

env = os.environ
executor = PGExecute(env["PGDATABASE"], env["PGUSER"], env["PGPASSWORD"], env["PGHOST"], env["PGPORT"], None)


def complete(completer):
    for text in sys.argv[1:]:
        print(completer.get_completions(Document(text), None)[0].text)


CompletionRefresher().refresh(executor, None, complete)
for thread in threading.enumerate():
    if thread is not threading.current_thread():
        thread.join()
