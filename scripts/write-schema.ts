import fs from "node:fs";
import { deriveSchema, schemaFile } from "./schema";

fs.writeFileSync(schemaFile, `${JSON.stringify(deriveSchema(), null, 2)}\n`);
