"""The features as an agent has them, through the MCP SDK's own client."""

from contextlib import ExitStack

from benchmarks.features.projects import ACCOUNTS
from tests.support.agent import agent_of


def use(project):
    with ExitStack() as stack:
        with project.timed():
            server = agent_of(project.postonce.config, project.postonce.environment)
            agent = stack.enter_context(server)
            tools = agent.tools()
        assert tools.keys() == {"preview", "submit", "post", "status", "health"}
        yield "start-up, to the list of tools"

        def call(tool, **arguments):
            with project.timed():
                return agent(tool, **arguments)

        article = project.write()
        assert str(call("preview", path=article.path.name)).count(article.title) >= len(ACCOUNTS)
        yield "`preview`"

        assert call("submit", path=article.path.name)["ok"]
        project.assert_posted(article.title)
        yield "`submit`, which waits"

        words = project.words(20)
        assert call("post", text=words)["ok"]
        project.assert_posted(words)
        yield "`post`, which waits"

        assert article.title in [each["title"] for each in call("status")["articles"]]
        yield "`status`"

        assert call("health")["findings"] == []
        yield "`health`"
