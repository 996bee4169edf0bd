"""A mailing has a row for each recipient."""

CONFIG = """
sources.inbox.queue = true
[destinations.mail]
platform = "email"
account = "news@example.com"
recipients = ["ada@example.com", "news@example.com"]
"""


def test_each_row_names_its_recipient(postonce, sandbox, article):
    outputs = [postonce("submit", article(), "--wait").out, postonce("status").out]
    for out in outputs:
        assert "  mail to ada@example.com   published" in out
        assert "  mail to news@example.com  published" in out
