// Prints Parquet files as JSON, each under its table's name, with a reader that shares no code with firn.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import process from "node:process";
import { decompress } from "fzstd";
import { parquetReadObjects } from "hyparquet";

const tables = {};
for (const path of process.argv.slice(2))
  tables[basename(path, ".parquet")] = await parquetReadObjects({
    file: new Uint8Array(readFileSync(path)).buffer,
    compressors: { ZSTD: (bytes) => decompress(bytes) },
  });
process.stdout.write(JSON.stringify(tables, (_, value) => (typeof value === "bigint" ? Number(value) : value)));
