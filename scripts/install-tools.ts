// Installs the programs that the given test files need, so that no test waits on a build.
import { awsPrograms, emulatorPython } from "../test/rig/aws/programs";
import { realPrograms } from "../test/rig/real/programs";
import { kubernetesPath, kubernetesProvider, pulumiCli, python, pythonHost, yamlHost } from "../test/rig/tools";

async function installFor(files: string[]): Promise<void> {
  if (files.some((file) => !file.includes("test/unit/"))) await kubernetesPath();
  if (files.some((file) => file.includes("test/main-job/"))) await pulumiCli("3.125");
  if (files.some((file) => /test\/(real\/|aws\/)?pulumi/.test(file))) {
    await pulumiCli();
    await kubernetesProvider();
  }
  if (files.some((file) => /test\/pulumi\/(plugin|package)/.test(file))) {
    await pythonHost();
    await python();
    await yamlHost();
  }
  if (files.some((file) => /test\/(real|aws)\//.test(file))) await realPrograms();
  if (files.some((file) => file.includes("test/aws/"))) await Promise.all([awsPrograms(), emulatorPython()]);
}

installFor(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
