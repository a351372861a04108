import * as aws from "@pulumi/aws";

const zones = aws.getAvailabilityZonesOutput({ state: "available" });
const vpc = new aws.ec2.Vpc("main", { cidrBlock: "10.0.0.0/16", enableDnsHostnames: true });
const gateway = new aws.ec2.InternetGateway("main", { vpcId: vpc.id });
const routes = new aws.ec2.RouteTable("public", {
  vpcId: vpc.id,
  routes: [{ cidrBlock: "0.0.0.0/0", gatewayId: gateway.id }],
});

const subnets = [0, 1].map(
  (zone) =>
    new aws.ec2.Subnet(`public-${zone}`, {
      vpcId: vpc.id,
      cidrBlock: `10.0.${zone * 16}.0/20`,
      availabilityZone: zones.names[zone],
      mapPublicIpOnLaunch: true,
      tags: { "kubernetes.io/role/elb": "1" },
    }),
);

export const vpcId = vpc.id;
export const subnetIds = subnets.map((subnet) => subnet.id);

/** The nodes cannot join the cluster without these routes. */
export const egress = subnets.map(
  (subnet, zone) =>
    new aws.ec2.RouteTableAssociation(`public-${zone}`, { subnetId: subnet.id, routeTableId: routes.id }),
);
