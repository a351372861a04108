"""AWS on loopback: moto, made strict enough that a leak shows, with routes under /rig/ for the tests.

Usage: emulator.py PORT
"""

import io
import json
import logging
import os
import sys
import threading
import time

os.environ["MOTO_EC2_LOAD_DEFAULT_AMIS"] = "false"

from moto.core.responses import ActionResult
from moto.ec2.exceptions import DependencyViolationError
from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami
from moto.ec2.models.instances import Instance, InstanceState
from moto.ec2.responses.elastic_block_store import ElasticBlockStore
from moto.ec2.responses.fleets import Fleets
from moto.ec2.utils import convert_tag_spec
from moto.elb.models import elb_backends
from moto.elbv2.models import RESTError, elbv2_backends
from moto.elbv2.responses import ELBV2Response
from moto.iam.models import iam_backends
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.route53.models import route53_backends
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

ACCOUNT = "123456789012"
REGION = "us-east-1"
CLUSTER = "demo"
IMAGE = "ami-0a0a0a0a0a0a0a0a0"
INSTANCE_TYPES = ["m5.large", "m5.xlarge"]
# Every balancer's interfaces stay equally long, which makes the controller's clean-ups end together.
INTERFACE_SECONDS = 3
SHUTDOWN_SECONDS = 3

ec2 = ec2_backends[ACCOUNT][REGION]
elbv2 = elbv2_backends[ACCOUNT][REGION]
elb = elb_backends[ACCOUNT][REGION]
iam = iam_backends[ACCOUNT]["aws"]
route53 = route53_backends[ACCOUNT]["aws"]

# moto is not thread-safe.
lock = threading.RLock()


def replace(owner, method):
    """Puts the decorated function in the method's place. It gets the original as its first argument."""

    def decorator(function):
        original = getattr(owner, method)
        setattr(owner, method, lambda *args, **kwargs: function(original, *args, **kwargs))

    return decorator


def after(seconds, work):
    def locked():
        with lock:
            work()

    threading.Timer(seconds, locked).start()


def instances():
    every = (one for reservation in ec2.reservations.values() for one in reservation.instances)
    return [one for one in every if one.state != "terminated"]


def security_groups():
    return list(ec2.groups[vpc.id].values())


# AWS refuses to delete what is in use, and moto does not.

balancers_with_interfaces = []


def refuse_if_used(resource_id):
    used = set()
    for balancer in [*elbv2.load_balancers.values(), *elb.load_balancers.values(), *balancers_with_interfaces]:
        used.update(balancer.security_groups)
        used.update(getattr(subnet, "id", subnet) for subnet in balancer.subnets)
    for instance in instances():
        used.update([instance.subnet_id, *(group.id for group in instance.security_groups)])
    for group in security_groups():
        if group.id != resource_id:
            used.update(rule.source_group.get("GroupId") for rule in group.ingress_rules)
        if group.name != "default":
            used.add(vpc.id)
    if resource_id in used:
        raise DependencyViolationError(f"resource {resource_id} has a dependent object")


@replace(ec2, "_delete_security_group")
def delete_security_group(original, vpc_id, group_id):
    refuse_if_used(group_id)
    return original(vpc_id, group_id)


def delete_unless_used(original, resource_id):
    refuse_if_used(resource_id)
    return original(resource_id)


replace(ec2, "delete_subnet")(delete_unless_used)
replace(ec2, "delete_vpc")(delete_unless_used)


@replace(elbv2, "delete_load_balancer")
def delete_load_balancer(original, arn):
    balancer = elbv2.load_balancers.get(arn)
    if balancer is not None:
        if balancer.attrs.get("deletion_protection.enabled") == "true":
            raise RESTError("OperationNotPermitted", f"{arn} has deletion protection")
        balancers_with_interfaces.append(balancer)
        after(INTERFACE_SECONDS, lambda: balancers_with_interfaces.remove(balancer))
    return original(arn)


@replace(Instance, "terminate")
def terminate(original, instance):
    previous = InstanceState(instance._state.name, instance._state.code)
    if previous.name == "running":
        instance._state.name = "shutting-down"
        instance._state.code = 32
        after(SHUTDOWN_SECONDS, lambda: original(instance))
    return previous


# The controllers rely on these answers, which moto gives differently.


@replace(elbv2, "create_load_balancer")
def create_active_load_balancer(original, *args, **kwargs):
    balancer = original(*args, **kwargs)
    balancer.state = "active"
    return balancer


@replace(elb, "create_load_balancer")
def create_classic_load_balancer(original, *args, **kwargs):
    """The cloud controller manager panics on a classic balancer that has no health check."""
    balancer = original(*args, **kwargs)
    elb.configure_health_check(balancer.name, 5, 30, 2, 10, "TCP:80")
    return balancer


@replace(ELBV2Response, "describe_capacity_reservation")
def describe_no_reservation(original, request):
    return ActionResult({"CapacityReservationState": []})


@replace(elbv2, "set_rule_priorities")
def set_priorities_at_once(original, changes):
    """In AWS, a rule may take the priority that another gives up in the same call."""
    rules = elbv2.describe_rules(listener_arn=None, rule_arns=[change["RuleArn"] for change in changes])
    priorities = [rule.priority for rule in rules]
    for rule in rules:
        rule.priority = None
    try:
        return original(changes)
    except RESTError:
        for rule, priority in zip(rules, priorities):
            rule.priority = priority
        raise


answers_by_token = {}


@replace(ElasticBlockStore, "create_volume")
def create_volume_once(original, request):
    """The EBS driver retries with the same token, and must not get a second disk."""
    token = request._get_param("ClientToken") or object()
    if token not in answers_by_token:
        answers_by_token[token] = original(request)
    return answers_by_token[token]


@replace(ec2, "describe_instance_types")
def describe_few_types(original, names=None, filters=None):
    return original(names or INSTANCE_TYPES)


@replace(ec2, "describe_instance_type_offerings")
def describe_few_offerings(original, location_type=None, filters=None):
    return original(location_type, {"instance-type": INSTANCE_TYPES})


def launch(instance_type, subnet_id, group_ids, tags):
    reservation = ec2.run_instances(
        IMAGE,
        1,
        None,
        [],
        instance_type=instance_type,
        is_instance_type_default=False,
        region_name=REGION,
        placement=ec2.get_subnet(subnet_id).availability_zone,
        subnet_id=subnet_id,
        security_group_ids=list(group_ids),
        tags={"instance": tags},
    )
    [instance] = reservation.instances
    for part in [*instance.block_device_mapping.values(), *instance.nics.values()]:
        part.delete_on_termination = True
    root_volumes.update(device.volume_id for device in instance.block_device_mapping.values())
    return instance


@replace(Fleets, "create_fleet")
def launch_first_choice(original, request):
    """moto's fleet ignores the security groups of the launch template."""
    request.error_on_dryrun()
    config = request._get_param("LaunchTemplateConfigs")[0]
    template = config["LaunchTemplateSpecification"]
    override = config["Overrides"][0]
    settings = ec2.get_launch_template_by_name(template["LaunchTemplateName"]).latest_version().data
    group_ids = settings.get("SecurityGroupIds") or settings["NetworkInterfaces"][0]["Groups"]
    tags = convert_tag_spec(request._get_param("TagSpecifications", [])).get("instance", {})
    instance = launch(override["InstanceType"], override["SubnetId"], group_ids, tags)
    launched = {
        "InstanceIds": [instance.id],
        "InstanceType": instance.instance_type,
        "Lifecycle": "on-demand",
        "LaunchTemplateAndOverrides": {"LaunchTemplateSpecification": template, "Overrides": override},
    }
    return ActionResult({"FleetId": f"fleet-{instance.id}", "Instances": [launched]})


# What a Pulumi program for EKS makes before it installs anything in the cluster.

root_volumes = set()
cluster_tags = {f"kubernetes.io/cluster/{CLUSTER}": "owned", "karpenter.sh/discovery": CLUSTER}
vpc = ec2.create_vpc("10.0.0.0/16")
vpc.enable_dns_hostnames = True
subnets = [
    ec2.create_subnet(vpc.id, "10.0.0.0/20", availability_zone=f"{REGION}a"),
    ec2.create_subnet(vpc.id, "10.0.16.0/20", availability_zone=f"{REGION}b"),
]
for subnet in subnets:
    subnet.add_tags({**cluster_tags, "kubernetes.io/role/elb": "1", "kubernetes.io/role/internal-elb": "1"})
gateway = ec2.create_internet_gateway()
ec2.attach_internet_gateway(gateway.id, vpc.id)
[route_table] = ec2.describe_route_tables(filters={"vpc-id": vpc.id})
ec2.create_route(route_table.id, "0.0.0.0/0", gateway_id=gateway.id)
node_group = ec2.create_security_group("nodes", "nodes", vpc.id, tags=cluster_tags)
ec2.amis[IMAGE] = Ami(ec2, IMAGE, name="node", owner_id=ACCOUNT, architecture="x86_64", virtualization_type="hvm")
iam.create_role("node", "{}", "/", None, "", [], "3600")
zone = route53.create_hosted_zone("example.test.", False)
fixed_node = launch("m5.xlarge", subnets[0].id, [node_group.id], {f"kubernetes.io/cluster/{CLUSTER}": "owned"})


def describe_network():
    return {"cluster": CLUSTER, "region": REGION, "vpc": vpc.id, "subnet": subnets[0].id, "image": IMAGE}


def describe_instances():
    return [
        {
            "id": instance.id,
            "state": instance.state,
            "type": instance.instance_type,
            "zone": instance.placement.zone,
            "tags": {tag["key"]: tag["value"] for tag in instance.get_tags()},
        }
        for instance in instances()
    ]


def describe_holdings():
    """All that the controllers have made and not removed, leaving out the sorts of which there is none."""
    holdings = {
        "balancers": [*(one.name for one in elbv2.load_balancers.values()), *elb.load_balancers],
        "targetGroups": [one.name for one in elbv2.target_groups.values()],
        "securityGroups": [one.name for one in security_groups() if one.name not in ("default", node_group.name)],
        "disks": [one for one in ec2.volumes if one not in root_volumes],
        "instances": [one.id for one in instances() if one is not fixed_node],
        "launchTemplates": [one.name for one in ec2.launch_templates.values()],
        "instanceProfiles": list(iam.instance_profiles),
        "records": sorted({one.name for one in zone.rrsets if one.type in ("A", "AAAA", "CNAME")}),
    }
    return {sort: names for sort, names in holdings.items() if names}


def delete_network():
    """Does what the rest of a destroy would, and names what could not be deleted."""
    fixed_node._state.name = "terminated"
    fixed_node.teardown_defaults()
    balancers_with_interfaces.clear()
    steps = [
        ("security group", lambda: ec2.delete_security_group(group_id=node_group.id)),
        *(("subnet", lambda one=one: ec2.delete_subnet(one.id)) for one in subnets),
        ("vpc", lambda: ec2.delete_vpc(vpc.id)),
    ]
    blocked = []
    for name, delete in steps:
        try:
            delete()
        except DependencyViolationError:
            blocked.append(name)
    return blocked


RIG_ROUTES = {
    "/rig/network": describe_network,
    "/rig/instances": describe_instances,
    "/rig/holdings": describe_holdings,
    "/rig/delete-network": delete_network,
}
moto = DomainDispatcherApplication(create_backend_app)


def application(environ, start_response):
    request = Request(environ)
    # The body is read before the lock is taken, so that a slow client holds up nobody else.
    environ["wsgi.input"] = io.BytesIO(request.get_data())
    with lock:
        if request.path in RIG_ROUTES:
            response = Response(json.dumps(RIG_ROUTES[request.path]()))
        else:
            response = Response.from_app(moto, environ, buffered=True)
    return response(environ, start_response)


logging.getLogger("werkzeug").setLevel(logging.ERROR)
make_server("127.0.0.1", int(sys.argv[1]), application, threaded=True).serve_forever()
