import type { BlobFormat } from '../../core/blob.ts';
import type { Registry } from '../../core/connector.ts';
import { Fault } from '../../core/faults.ts';
import type { Format } from '../../core/format.ts';
import type { Label } from '../../core/source.ts';
import type { PipelineSettings } from '../pipeline/schema.ts';

export interface Picked<Kind = Format> {
  name: string;
  format: Kind;
  encoding: string | undefined;
}

export const isBlob = (picked: Picked<unknown>): picked is Picked<BlobFormat> => 'read' in (picked.format as object);

/** For input that is read as it comes: a message, or a file that grows. */
export function asText(picked: Picked<Format | BlobFormat>, { name }: Label): Picked {
  if (!isBlob(picked)) return picked as Picked;
  throw new Fault('permanent', `${name} is taken for ${picked.name}, which can be read only as a whole file.`);
}

export const ARCHIVE = /\.(zip|tar|tar\.gz|tgz)$/i;

function extensionOf(name: string): string {
  return /\.(\w+)$/.exec(name.replace(/\.gz$/i, ''))?.[1]?.toLowerCase() ?? '';
}

/** Decides which format reads an input. */
export class Formats {
  private readonly connectors: Registry['formats'];
  readonly recognition: Registry['recognition'];
  private readonly stated: string | undefined;
  private readonly settings: { encoding?: string } | undefined;
  private readonly made = new Map<string, Picked<Format | BlobFormat>>();

  constructor(registry: Registry, format?: PipelineSettings['format']) {
    this.connectors = registry.formats;
    this.recognition = registry.recognition;
    [this.stated, this.settings] = typeof format === 'object' ? (Object.entries(format)[0] ?? []) : [format];
  }

  /** Whether a file that merely lies in a folder or an archive is meant to be read. */
  isFeed(name: string): boolean {
    if (ARCHIVE.test(name)) return true;
    const own = this.byExtension(name);
    if (own !== undefined && this.connectors[own]?.blob?.incidental) return own === this.stated;
    return this.stated === undefined ? own !== undefined : !this.recognition.isPaperwork(name);
  }

  /** The pipeline's format; else the extension's, the content type's, or the one that `head` looks like. */
  pick(label: Label, head?: Buffer, otherwise = 'json'): Picked<Format | BlobFormat> {
    const known =
      head &&
      this.find(
        ({ blob }) =>
          blob?.magic !== undefined && head.toString('latin1', 0, 16).startsWith(blob.magic) && head.includes(0),
      );
    if (known) return this.named(known);
    const own = this.byExtension(label.name);
    // In a folder of mixed files, one whose name and content agree on another format is read in that one.
    const { stated = own } = this;
    const isOther =
      head && own !== stated && !this.connectors[stated ?? '']?.insists && own === this.recognition.looksLike(head);
    if (stated !== undefined) return this.named(isOther ? own : stated);
    const typed = this.find(({ contentTypes }) => contentTypes.test(label.contentType ?? ''));
    // Servers call much text/plain that is not plain lines.
    const sniffs = head && (typed === undefined || /text\/plain/.test(label.contentType ?? ''));
    return this.named(sniffs ? this.recognition.looksLike(head) : (typed ?? otherwise));
  }

  /** The format of a zip archive that is one document, such as a workbook. `paths` lists what it holds. */
  async ofDocument({ name }: Label, paths: () => Promise<string[]>): Promise<string | undefined> {
    const own = this.byExtension(name);
    if (own !== undefined && this.connectors[own]?.blob?.entries) return own;
    const held = ARCHIVE.test(name) && !this.connectors[this.stated ?? '']?.blob ? [] : await paths();
    return this.find(({ blob }) => blob?.entries?.some((entry) => held.includes(entry)) === true);
  }

  /** Whether its name or the pipeline says that an input cannot be read as it comes. */
  mayBeBlob(name: string): boolean {
    return [this.byExtension(name), this.stated].some((format) => format && this.connectors[format]?.blob);
  }

  /** Throws where the first bytes show that this is not what it was taken for. */
  refuseImpostor(label: Label, head: Buffer, picked: Picked<unknown>): void {
    const what = this.recognition.impostor(label, head, picked);
    if (what) throw new Fault('permanent', `${label.name} ${what}`);
  }

  named(name: string): Picked<Format | BlobFormat> {
    let picked = this.made.get(name);
    if (picked === undefined) {
      const connector = this.connectors[name];
      if (connector === undefined) throw new Fault('permanent', `There is no format "${name}".`);
      const settings = (name === this.stated && this.settings) || connector.schema.safeParse({}).data;
      if (!settings) throw new Fault('pipeline', `The format ${name} needs settings: format: { ${name}: { … } }`);
      const encoding = name === this.stated ? this.settings?.encoding : undefined;
      picked = { name, format: connector.create(settings), encoding };
      this.made.set(name, picked);
    }
    return picked;
  }

  private byExtension(name: string): string | undefined {
    const extension = extensionOf(name);
    return this.find(({ extensions }) => extensions.includes(extension));
  }

  private find(test: (connector: Registry['formats'][string]) => boolean): string | undefined {
    return Object.entries(this.connectors).find(([, connector]) => test(connector))?.[0];
  }
}
