declare module '@joplin/turndown-plugin-gfm' {
  export const tables: import('turndown').Plugin;
}

declare module 'html-encoding-sniffer' {
  export default function sniff(bytes: Uint8Array, options: { defaultEncoding: string }): string;
}
