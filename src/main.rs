fn main() -> std::process::ExitCode {
    loupe::main()
}
