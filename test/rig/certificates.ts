import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import fs from "node:fs";
import type { Sandbox } from "./sandbox";

export type KeyPair = { cert: string; key: string; certPath: string; keyPath: string };

/** One CA signs the servers' certificate and those of users. */
export class Authority {
  readonly root: KeyPair;
  /** For the API server, proxies and webhooks. The last name is there to test `tls-server-name`. */
  readonly serving: KeyPair;

  constructor(private readonly sandbox: Sandbox) {
    this.root = this.issue("rig-ca", "basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign,digitalSignature");
    this.serving = this.issue("rig", "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:kubernetes.test");
  }

  issue(commonName: string, extensions = "extendedKeyUsage=clientAuth"): KeyPair {
    const [keyPath, certPath] = [this.sandbox.path("key.pem"), this.sandbox.path("cert.pem")];
    const openssl = (args: string[], input?: Buffer) => execFileSync("openssl", args, { input, stdio: "pipe" });
    openssl(["ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", keyPath]);
    const request = openssl(["req", "-new", "-key", keyPath, "-subj", `/CN=${commonName}`]);
    const signer = this.root ? ["-CA", this.root.certPath, "-CAkey", this.root.keyPath] : ["-signkey", keyPath];
    const terms = ["-sha256", "-days", "7", "-set_serial", String(randomInt(1, 2 ** 40))];
    const extensionFile = this.sandbox.write("extensions", extensions);
    openssl(["x509", "-req", ...signer, ...terms, "-extfile", extensionFile, "-out", certPath], request);
    return { cert: fs.readFileSync(certPath, "utf8"), key: fs.readFileSync(keyPath, "utf8"), certPath, keyPath };
  }
}
