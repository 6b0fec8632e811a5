// Given a `ca`, Deno's `node:tls` accepts an X.509 v1 certificate by its issuer's name alone.
import { X509Certificate } from "node:crypto";
import {
  checkServerIdentity,
  type ConnectionOptions,
  type DetailedPeerCertificate,
} from "node:tls";

const LONGEST_CHAIN = 8;
const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Makes a connection with these options also check each signature from the server's up to its `ca`. */
export function requireSignatures(options: ConnectionOptions): void {
  if (!options.ca) return;
  const roots = (String(options.ca).match(PEM) ?? []).map((pem) => new X509Certificate(pem));
  const checkName = options.checkServerIdentity ?? checkServerIdentity;
  options.checkServerIdentity = (host, peer) =>
    leadsTo(roots, peer as DetailedPeerCertificate)
      ? checkName(host, peer)
      : new Error("The database's certificate is out of date, or not signed by sslrootcert");
}

function leadsTo(roots: X509Certificate[], peer: DetailedPeerCertificate): boolean {
  try {
    for (let depth = 0; depth < LONGEST_CHAIN; depth++, peer = peer.issuerCertificate) {
      const certificate = new X509Certificate(peer.raw);
      if (!isCurrent(certificate)) return false;
      const vouches = (root: X509Certificate) =>
        root.raw.equals(certificate.raw) || signed(root, certificate);
      if (roots.some(vouches)) return true;
      const issuer = new X509Certificate(peer.issuerCertificate.raw);
      if (!issuer.ca || !signed(issuer, certificate)) return false;
    }
  } catch {
    // The chain ends, or can't be read.
  }
  return false;
}

function signed(issuer: X509Certificate, certificate: X509Certificate): boolean {
  return issuer.subject === certificate.issuer && certificate.verify(issuer.publicKey);
}

function isCurrent({ validFrom, validTo }: X509Certificate): boolean {
  return Date.parse(validFrom) <= Date.now() && Date.now() <= Date.parse(validTo);
}
