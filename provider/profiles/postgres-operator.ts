import type { Profile } from "./profile";

const SOURCE = "https://github.com/zalando/postgres-operator/blob/a7aaad0a0b9517bb46077f2925eb80ae8ebe1a0c";

export const postgresOperator: Profile = {
  deletesClaims: {
    names: ["postgresql.acid.zalan.do"],
    sources: [`${SOURCE}/pkg/cluster/resources.go#L267-L295`],
  },
};
