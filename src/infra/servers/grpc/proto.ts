import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import protobuf from 'protobufjs';
import type { GrpcConfig } from '../../../config/api-servers.ts';
import { messageOf } from '../../../lib/errors.ts';
import { readText } from '../../../lib/text-files.ts';

/** Every message, enum and service in a namespace, however deep. */
function declarationsIn(namespace: protobuf.NamespaceBase): protobuf.ReflectionObject[] {
  return namespace.nestedArray.flatMap((each) => [
    each,
    ...(each instanceof protobuf.Namespace ? declarationsIn(each) : []),
  ]);
}

export function typeName({ fullName }: protobuf.ReflectionObject): string {
  return fullName.slice(1);
}

function ancestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...ancestors(dirname(folder))];
}

/** Reads the `.proto` files with their imports. The services are those that the named files themselves declare. */
export async function loadProtos(
  { proto, include }: GrpcConfig,
  dir: string,
): Promise<{ root: protobuf.Root; services: protobuf.Service[] }> {
  const root = new protobuf.Root();
  const named = proto.map((file) => resolve(dir, file));
  // It holds descriptor.proto and the annotations for HTTP.
  const bundled = dirname(createRequire(import.meta.url).resolve('protobufjs'));
  const folders = [
    ...include.map((folder) => resolve(dir, folder)),
    ...named.flatMap((file) => ancestors(dirname(file))),
  ];
  const files = new Set(named);
  const missing = new Set<string>();
  let services: protobuf.Service[] = [];

  for (const file of files) {
    const wellKnown = protobuf.common.get(file);
    if (wellKnown) {
      root.addJSON(wellKnown.nested ?? {});
      continue;
    }
    // The parser ends a comment only at a line feed.
    const text = (await readText(file)).replace(/\r\n?/g, '\n');
    try {
      const { imports = [], weakImports = [] } = protobuf.parse(text, root, {
        keepCase: true,
        alternateCommentMode: true,
      });
      for (const name of [...imports, ...weakImports]) {
        const candidates = [...folders, dirname(file), bundled].map((folder) => resolve(folder, name));
        const found = protobuf.common.get(name) ? name : candidates.find((each) => existsSync(each));
        // Many imports only declare options, and calls work without those.
        if (found) files.add(found);
        else missing.add(name);
      }
    } catch (error) {
      throw new Error(`${file} cannot be read: ${messageOf(error)}`, { cause: error });
    }
    if (named.includes(file)) services = declarationsIn(root).filter((each) => each instanceof protobuf.Service);
  }
  try {
    root.resolveAll();
  } catch (error) {
    const hint =
      missing.size > 0 ? ` These imports were not found: ${[...missing].join(', ')}. Add their folder to include.` : '';
    throw new Error(`${proto.join(', ')}: ${messageOf(error)}.${hint}`, { cause: error });
  }
  return { root, services };
}
