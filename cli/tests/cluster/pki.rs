//! Certificates, made as the manual says.

use heddle_control::cluster::TlsFiles;

use super::site::Site;
use crate::support::run;

impl Site {
    fn openssl(&self, name: &str, arguments: &str) {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let all = format!(
            "req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.pem {arguments}"
        );
        run(&mut self.folder.program("openssl", &all), 0);
    }

    pub fn authority(&self, name: &str) {
        self.openssl(name, "");
    }

    /// Makes `NAME.pem` and `NAME.key`, and gives the arguments that use them and trust `ca.pem`.
    pub fn certify(&self, name: &str, authority: &str, alternative_name: &str) -> String {
        let extensions =
            format!("-addext basicConstraints=CA:FALSE -addext subjectAltName={alternative_name}");
        self.openssl(name, &format!("-CA {authority}.pem -CAkey {authority}.key {extensions}"));
        format!("--ca ca.pem --cert {name}.pem --key {name}.key")
    }

    pub fn tls_files(&self, name: &str) -> TlsFiles {
        let [cert, key] =
            ["pem", "key"].map(|ending| self.folder.path(&format!("{name}.{ending}")));
        TlsFiles { ca: self.folder.path("ca.pem"), cert, key }
    }
}
