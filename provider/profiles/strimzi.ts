import type { Profile } from "./profile";

const SOURCE = "https://github.com/strimzi/strimzi-kafka-operator/blob/8541da1e336bdcda9647aeacfbc2048e57580a52";

export const strimzi: Profile = {
  // The topic's messages go with it, even where the brokers' claims are kept.
  data: {
    names: ["KafkaTopic.kafka.strimzi.io"],
    sources: [`${SOURCE}/topic-operator/src/main/java/io/strimzi/operator/topic/KafkaHandler.java#L385`],
  },
};
