"""The parts of template.yaml that the guarantee, the secrets and the bill rest on."""

import pytest

from postonce.config.deployed import CONFIG_KEY
from postonce_sandbox.permissions import Permissions
from postonce_sandbox.template import Template, document

TEMPLATE = Template("blog")
FUNCTIONS = ("Ingest", "Publish", "Health")
TABLE, BUCKET = TEMPLATE.arn("Table"), TEMPLATE.arn("Bucket")
PARAMETERS = "arn:aws:ssm:us-east-1:123456789012:parameter/postonce"


def function(name):
    return TEMPLATE.properties(f"{name}Function")


def grants(name, action, resource, template=TEMPLATE):
    """Those of a function's role that allow the action, on at least some items."""
    own = Permissions(template).grants[function(name)["FunctionName"]]
    return [grant for grant in own if grant.matches(action, resource)]


def triggers(name, kind):
    return [
        each["Properties"] for each in function(name)["Events"].values() if each["Type"] == kind
    ]


def test_one_writer_runs_at_a_time_unless_the_owner_opts_out():
    assert function("Publish")["ReservedConcurrentExecutions"] == 1
    opted_out = Template(ReserveConcurrency="false").properties("PublishFunction")
    assert "ReservedConcurrentExecutions" not in opted_out


@pytest.mark.parametrize(
    ("name", "rate"), [("Publish", "1 minute"), ("Ingest", "5 minutes"), ("Health", "15 minutes")]
)
def test_each_function_has_its_schedule(name, rate):
    assert triggers(name, "Schedule") == [{"Schedule": f"rate({rate})"}]


@pytest.mark.parametrize(
    ("name", "kind"), [("Ingest", "Article Submitted"), ("Publish", "Effects Due")]
)
def test_the_bus_wakes_the_next_function(name, kind):
    pattern = {"source": ["postonce"], "detail-type": [kind]}
    assert {"EventBusName": "blog", "Pattern": pattern} in triggers(name, "EventBridgeRule")


def test_this_stacks_mail_events_reach_the_writer_by_the_default_bus():
    sender = TEMPLATE.properties("MailEvents")
    assert sender["ConfigurationSetName"] == "blog"
    assert sender["EventDestination"]["Enabled"]
    # A message that arrives well causes one event.
    kinds = sender["EventDestination"]["MatchingEventTypes"]
    assert set(kinds) == {"send", "reject", "bounce", "complaint"}
    bus = sender["EventDestination"]["EventBridgeDestination"]["EventBusArn"]
    assert bus.endswith(":event-bus/default")
    detail = {"mail": {"tags": {"ses:configuration-set": ["blog"]}}}
    rule = {"Pattern": {"source": ["aws.ses"], "detail": detail}}
    assert rule in triggers("Publish", "EventBridgeRule")


def test_the_ledger_outlives_the_stack_and_never_expires():
    resource, table = document()["Resources"]["Table"], TEMPLATE.properties("Table")
    assert resource["DeletionPolicy"] == resource["UpdateReplacePolicy"] == "Retain"
    assert table["DeletionProtectionEnabled"] is True
    assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"] is True
    assert "TimeToLiveSpecification" not in table


def test_the_bucket_is_private_and_retained_and_only_images_expire():
    bucket = TEMPLATE.properties("Bucket")
    assert document()["Resources"]["Bucket"]["DeletionPolicy"].startswith("Retain")
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    rules = bucket["LifecycleConfiguration"]["Rules"]
    only_old_versions = {"Id", "Status", "Prefix", "NoncurrentVersionExpiration"}
    assert [rule["Prefix"] for rule in rules if set(rule) - only_old_versions] == ["images/"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_restored_table_replaces_the_stacks_own(name):
    restored = Template("blog", ExistingTable="restored")
    variables = restored.properties(f"{name}Function")["Environment"]["Variables"]
    assert variables["POSTONCE_TABLE"] == "restored"
    index = TABLE.replace(TEMPLATE.name("Table"), "restored/index/by_shelf")
    assert grants(name, "dynamodb:Query", index, restored)
    assert not grants(name, "dynamodb:PutItem", TABLE, restored)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_has_the_name_and_the_role_that_the_guard_expects(name):
    assert function(name)["FunctionName"] == f"blog-{name.lower()}"
    assert function(name)["Role"] == TEMPLATE.arn(f"{name}Role")
    variables = function(name)["Environment"]["Variables"]
    assert variables["POSTONCE_ROLE"] == TEMPLATE.name(f"{name}Role")
    assert "POSTONCE_SANDBOX" not in variables


@pytest.mark.parametrize(
    ("action", "resource", "allowed"),
    [
        ("ssm:GetParameter", f"{PARAMETERS}/blog/credentials/x/1", ["Publish"]),
        ("ssm:PutParameter", f"{PARAMETERS}/blog/credentials/x/1", ["Publish"]),
        ("ssm:GetParameter", f"{PARAMETERS}/other/credentials/x/1", []),
        ("ssm:GetParametersByPath", f"{PARAMETERS}/blog", []),
        ("ssm:GetParameter", f"{PARAMETERS}/blog/ledger-id", FUNCTIONS),
        ("ssm:PutParameter", f"{PARAMETERS}/blog/ledger-id", ["Publish"]),
        ("ses:SendEmail", "arn:aws:ses:us-east-1:123456789012:identity/a.example", ["Publish"]),
        ("dynamodb:UpdateItem", TABLE, ["Publish"]),
        ("dynamodb:Query", f"{TABLE}/index/by_shelf", FUNCTIONS),
        ("s3:GetObject", f"{BUCKET}/{CONFIG_KEY}", FUNCTIONS),
        ("s3:PutObject", f"{BUCKET}/{CONFIG_KEY}", []),
        ("s3:PutObject", f"{BUCKET}/content/a", ["Ingest", "Publish"]),
        ("s3:PutObject", f"{BUCKET}/sources/a", ["Ingest"]),
        ("s3:PutObject", f"{BUCKET}/post-indexes/a", ["Publish"]),
        ("s3:GetObject", f"{BUCKET}/images/a", ["Publish"]),
        ("s3:ListBucket", BUCKET, FUNCTIONS),  # Or a missing key would be a 403.
        ("events:PutEvents", TEMPLATE.arn("Bus"), ["Ingest"]),
        ("sns:Publish", TEMPLATE.arn("Alerts"), ["Health"]),
    ],
)
def test_roles_are_separate(action, resource, allowed):
    assert [name for name in FUNCTIONS if grants(name, action, resource)] == list(allowed)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_role_can_delete_or_has_a_wildcard(name):
    role = TEMPLATE.properties(f"{name}Role")
    assert set(role) == {"AssumeRolePolicyDocument", "Policies"}, "no rights come from elsewhere"
    for grant in Permissions(TEMPLATE).grants[function(name)["FunctionName"]]:
        assert grant.resource != "*"
        if (name, grant.action) == ("Health", "sqs:DeleteMessage"):
            continue  # Dropped ticks, which nothing points at.
        assert not any(word in grant.action for word in ("*", "Delete", "BatchWrite", "PartiQL"))


def test_health_writes_its_own_notes_only():
    (grant,) = grants("Health", "dynamodb:PutItem", TABLE)
    assert grant.partition_keys == ("health",)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_event_that_lambda_gives_up_on_is_kept(name):
    destination = function(name)["EventInvokeConfig"]["DestinationConfig"]["OnFailure"]
    assert destination["Destination"] == TEMPLATE.arn("Dropped")
    assert grants(name, "sqs:SendMessage", TEMPLATE.arn("Dropped"))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_logs_are_written_and_expire(name):
    group = TEMPLATE.properties(f"{name}Logs")
    assert function(name)["LoggingConfig"]["LogGroup"] == group["LogGroupName"]
    assert group["RetentionInDays"] <= 90
    assert grants(name, "logs:PutLogEvents", TEMPLATE.arn(f"{name}Logs"))


def test_five_alarms_on_free_metrics_tell_of_silence_and_of_errors():
    alarms = [TEMPLATE.properties(each) for each in TEMPLATE.ids("AWS::CloudWatch::Alarm")]
    for alarm in alarms:
        assert alarm["Namespace"] == "AWS/Lambda"
        assert alarm["AlarmActions"] == [TEMPLATE.arn("Alerts")]
    watched = [
        (alarm["Dimensions"][0]["Value"], alarm["MetricName"], alarm["TreatMissingData"])
        for alarm in alarms
    ]
    assert sorted(watched) == [
        ("blog-health", "Errors", "notBreaching"),
        ("blog-health", "Invocations", "breaching"),
        ("blog-ingest", "Errors", "breaching"),
        ("blog-publish", "Errors", "notBreaching"),
        ("blog-publish", "Invocations", "breaching"),
    ]
