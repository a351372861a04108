import { ClusterError, endsConnection } from "./cluster-error";

/** The answer, or the error of this one request. An error of the whole connection is thrown. */
export async function attempt<Answer>(request: Promise<Answer>): Promise<Answer | ClusterError> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof ClusterError && !endsConnection(error)) return error;
    throw error;
  }
}
