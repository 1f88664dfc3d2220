//! A git host of our own, with one repository.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use crate::support::World;

pub const TOKEN: &str = "s3cr3t-0f-the-devel0per";

/// `app.git` has the workspace's first commit on its default branch `trunk`, and on `work`.
pub struct Server {
    pub root: PathBuf,
    https_port: String,
    ssh_port: String,
    process: Child,
}

impl Server {
    /// Also gives the developer, in their home directory, what it takes to sign in.
    pub fn start(world: &World) -> Self {
        let root = world.root.join("server");
        world.sh("git init -q --bare -b trunk ../server/app.git && git push -q ../server/app.git work work:trunk");
        let mut python = world.command("python3");
        python
            .args(["-c", include_str!("git_server.py")])
            .arg(&root)
            .arg(TOKEN);
        let mut process = python
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let ports = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let (https_port, ssh_port) = ports.split_once(' ').unwrap();

        world.write(
            world.home.join(".git-credentials"),
            format!("https://dev:{TOKEN}@127.0.0.1:{https_port}\n"),
        );
        world.sh(&format!(
            "git config --global credential.helper store
             git config --global http.proxy ''
             git config --global http.sslCAInfo {0}/ca.pem
             git config --global core.sshCommand 'ssh -F {0}/ssh_config'",
            root.display()
        ));
        Self {
            root,
            https_port: https_port.into(),
            ssh_port: ssh_port.into(),
            process,
        }
    }

    /// `login` is empty or ends in `@`.
    pub fn https(&self, login: &str, path: &str) -> String {
        format!("https://{login}127.0.0.1:{}/{path}", self.https_port)
    }

    pub fn ssh(&self) -> String {
        format!(
            "ssh://127.0.0.1:{}{}/app.git",
            self.ssh_port,
            self.root.display()
        )
    }

    /// Each ref and the subject of its commit, a line each.
    pub fn refs(&self, world: &World) -> String {
        world.sh("git -C ../server/app.git for-each-ref --format='%(refname:short) %(subject)'")
    }

    /// A colleague pushes a commit with this subject.
    pub fn advance(&self, world: &World, branch: &str, subject: &str) {
        world.sh(&format!(
            "cd ../server/app.git; git branch -f {branch} $(git commit-tree -p {branch} -m {subject} {branch}^{{tree}})"
        ));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}
